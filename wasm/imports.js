// Tells the linker which imports js/instance.ts supplies, so that any other undefined symbol is an
// error. The bodies would go into Emscripten's glue, which is not kept.
const IMPORTS = 'callOperator grow helpWanted observe read tryCall unwind write'.split(' ');

addToLibrary(Object.fromEntries(IMPORTS.map((name) => [name, () => {}])));
