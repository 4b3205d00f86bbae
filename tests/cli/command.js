import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { ROOT } from '../support/environment.js';

/** The command, run in `folder`. */
export function commandIn(folder) {
  const lanewise = (...args) =>
    new Promise((resolve) => {
      execFile(
        process.execPath,
        [join(ROOT, 'dist/cli.js'), ...args],
        { cwd: folder },
        (error, stdout, stderr) => resolve({ code: error ? error.code : 0, stdout, stderr }),
      );
    });
  return {
    lanewise,
    async json(...args) {
      const { code, stdout, stderr } = await lanewise(...args, '--json');
      assert.equal(code, 0, stderr);
      return JSON.parse(stdout);
    },
    async assertFails(args, expectedCode, message) {
      const { code, stdout, stderr } = await lanewise(...args);
      assert.match(stderr, message);
      assert.doesNotMatch(stderr, /^\s+at /m);
      assert.deepEqual([code, stdout], [expectedCode, '']);
    },
  };
}
