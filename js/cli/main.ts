#!/usr/bin/env node
// The `lanewise` command.
import { VERSION } from '../version.ts';
import { type CommandName, HELP, parseCommandLine, type Request, toRequest } from './arguments.ts';
import { bench } from './bench.ts';
import { describeFailure } from './failure.ts';
import { inspect } from './inspect.ts';
import { profile } from './profile.ts';
import { run } from './run.ts';
import { openSession, type Report } from './session.ts';
import { printable, toJson } from './terminal.ts';

const COMMANDS: Record<CommandName, (request: Request) => Promise<Report>> = {
  inspect,
  run: (request) => openSession(request).then(run),
  bench: (request) => openSession(request).then(bench),
  profile: (request) => openSession(request).then(profile),
};

async function main(args: string[]): Promise<Report> {
  const parsed = parseCommandLine(args);
  if (parsed.values.help) return { lines: [HELP] };
  if (parsed.values.version) return { lines: [VERSION] };
  const request = toRequest(parsed);
  return COMMANDS[request.command](request);
}

const args = process.argv.slice(2);
const report = await main(args).catch((failure): Report => ({ json: {}, lines: [], failure }));
const { lines, failure } = report;
// Only if it is wanted, since a report may work it out on demand.
const json = args.includes('--json') && report.json;
const problem = failure ? describeFailure(failure) : undefined;
if (json) {
  console.log(
    toJson({ ...json, error: problem && { code: problem.code, message: problem.message } }),
  );
} else if (lines.length > 0) console.log(lines.join('\n').trimEnd());
if (problem) {
  console.error(`lanewise: ${problem.message.split('\n').map(printable).join('\n')}`);
  if (problem.code === 'usage') console.error('Try "lanewise --help".');
  process.exitCode = problem.exitCode;
}
