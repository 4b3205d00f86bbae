// Builds and runs every program in this folder; check.h describes them.
// To run some: node --test --test-name-pattern="arena_test (native|relaxed wasm, in this)" THIS_FILE
import { readdirSync } from 'node:fs';
import { describe, test } from 'node:test';
import { OTHER_NODES } from '../support/engines.js';
import { make, runProgram } from '../support/environment.js';

async function runNative(build, name) {
  const program = `build/${build}/${name}`;
  await make(program);
  await runProgram(program, []);
}

async function runWasm(build, name, node) {
  const program = `build/${build}/${name}.cjs`;
  await make(program);
  await node.run([program]);
}

const THIS_NODE = {
  name: 'this Node',
  builds: Number.parseInt(process.versions.node, 10) >= 22 ? ['plain', 'relaxed'] : ['plain'],
  run: (args) => runProgram(process.execPath, args),
};

const sources = readdirSync(new URL('.', import.meta.url)).filter((name) =>
  name.endsWith('_test.c'),
);

for (const name of sources.map((source) => source.slice(0, -'.c'.length))) {
  describe(name, () => {
    test('native, under ASan and UBSan', () => runNative('asan', name));
    if (name.endsWith('_threads_test')) {
      test('native, under TSan', () => runNative('tsan', name));
      return;
    }
    for (const node of [THIS_NODE, ...OTHER_NODES]) {
      for (const build of node.builds) {
        test(`${build} wasm, in ${node.name}`, { skip: node.skip }, () =>
          runWasm(build, name, node),
        );
      }
    }
  });
}
