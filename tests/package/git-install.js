// npm builds the package from its sources when it installs it from git.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { ROOT, runProgram } from '../support/environment.js';
import { createProject } from './project.js';

const skip = !existsSync(join(ROOT, '.git')) && 'this is not a git checkout';

test('the last commit installs from git and runs a model', { skip }, async (context) => {
  const project = await createProject();
  context.after(project.remove);
  const commit = (await runProgram('git', ['rev-parse', 'HEAD'])).trim();
  await project.install(`git+${pathToFileURL(ROOT)}#${commit}`);
  const args = ['server.js', JSON.stringify({ threads: 2 })];
  project.check(JSON.parse(await runProgram(process.execPath, args, { cwd: project.folder })), 2);
});
