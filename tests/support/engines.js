// Other versions of Node, which `make engines` installs. The relaxed int8 dot product behaves in
// three ways, and Node 22, Node 24 on a processor with VNNI, and Arm show one each.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { CACHE, findProgram, runProgram, skipUnless } from './environment.js';

/** The path of a program in a package that `make engines` installs. */
export function enginePath(packageName, program) {
  return join(CACHE, 'engines/node_modules', packageName, program);
}

/** The `skip` option for a test that needs such a program. */
export function skipWithoutEngine(path) {
  return skipUnless(existsSync(path), 'not installed: run `make engines`');
}

function hostNode(major, builds) {
  const path = enginePath(`node${major}`, 'bin/node');
  return {
    name: `Node ${major}`,
    builds,
    skip: skipWithoutEngine(path),
    run: (args, options) => runProgram(path, args, options),
  };
}

function emulatedArmNode() {
  const path = enginePath('node24-arm64', 'bin/node');
  const qemu = findProgram('qemu-aarch64');
  return {
    name: 'arm64 Node',
    builds: ['relaxed'],
    skip: skipWithoutEngine(path) || skipUnless(qemu, 'qemu-aarch64 is not on PATH'),
    run: (args, options) =>
      runProgram(qemu, ['-L', '/usr/aarch64-linux-gnu', path, ...args], options),
  };
}

/** Each with the wasm `builds` that are worth running in it, and `run(args)`. */
export const OTHER_NODES = [
  hostNode(20, ['plain']),
  hostNode(22, ['relaxed']),
  hostNode(24, ['relaxed']),
  emulatedArmNode(),
];
