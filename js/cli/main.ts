#!/usr/bin/env node
// The `lanewise` command.
import { VERSION } from '../version.ts';
import { type CommandName, HELP, parseCommandLine, toRequest } from './arguments.ts';
import { bench } from './bench.ts';
import { describeFailure } from './failure.ts';
import { inspect } from './inspect.ts';
import { profile } from './profile.ts';
import { run } from './run.ts';
import { openSession, type Report, type Session } from './session.ts';
import { printable, toJson } from './terminal.ts';

const COMMANDS: Record<CommandName, (session: Session) => Promise<Report>> = {
  inspect,
  run,
  bench,
  profile,
};

async function main(args: string[]): Promise<string> {
  const parsed = parseCommandLine(args);
  if (parsed.values.help) return HELP;
  if (parsed.values.version) return VERSION;
  const request = toRequest(parsed);
  const report = await COMMANDS[request.command](await openSession(request));
  return parsed.values.json ? toJson(report.json) : report.lines.join('\n').trimEnd();
}

const args = process.argv.slice(2);
try {
  console.log(await main(args));
} catch (error) {
  const { code, message, exitCode } = describeFailure(error);
  if (args.includes('--json')) console.log(toJson({ error: { code, message } }));
  console.error(`lanewise: ${message.split('\n').map(printable).join('\n')}`);
  if (code === 'usage') console.error('Try "lanewise --help".');
  process.exitCode = exitCode;
}
