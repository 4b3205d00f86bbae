// The benchmark: `make bench ARGS=--help`. It fails if lanewise gets a case wrong.
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { extname, join } from 'node:path';
import { SHARED } from '../support/cases.js';
import { CACHE } from '../support/environment.js';
import { Host, serveBench } from './hosts.js';
import { readOptions } from './options.js';
import { hasFailed, printHost } from './report.js';
import { SUITES } from './suites.js';

const FOLDERS = {
  shared: join(SHARED, 'models'),
  models: join(CACHE, 'models'),
  operators: join(CACHE, 'operators'),
};

const REMEDIES = {
  shared: 'set LANEWISE_SHARED',
  models: 'run `make models`',
  operators: 'run `make operator-cases`',
};

function listCases(set, serverUrl) {
  const folder = FOLDERS[set];
  if (!existsSync(folder)) {
    console.log(`Skipping the cases in ${folder}, which is missing: ${REMEDIES[set]}.`);
    return [];
  }
  return readdirSync(folder)
    .filter((name) => existsSync(join(folder, name, 'case.json')))
    .sort(new Intl.Collator('en', { numeric: true }).compare)
    .map((name) => ({
      ...JSON.parse(readFileSync(join(folder, name, 'case.json'), 'utf8')),
      name,
      url: `${serverUrl}/cases/${set}/${name}`,
    }));
}

function selectCases({ sets = [], cases = [], accepts = () => true, defaults = /./ }, options) {
  const { url, kinds, formats, pattern = defaults } = options;
  return sets
    .flatMap((set) => listCases(set, url))
    .concat(cases)
    .filter(accepts)
    .filter(({ kind, model }) => kinds.includes(kind) && formats.includes(extname(model).slice(1)))
    .filter(({ name }) => pattern.test(name));
}

async function runSuites(engine, threads, selections, options) {
  const host = new Host(engine, { ...options, threads });
  try {
    const { problems, ...rates } = await host.measure('measureLimits');
    if (problems.measurement) throw new Error(problems.measurement);
    const limits = { ...rates, threads };
    printHost(host.title, threads, limits);
    const suites = {};
    for (const { suite, cases } of selections) {
      suites[suite] = await SUITES[suite].run(host, cases, { ...options, limits });
      await host.close(); // The peers' memories never shrink.
    }
    return { engine: host.title, threads, limits, suites };
  } finally {
    await host.close();
  }
}

async function benchmark(options) {
  const selections = options.suites
    .map((suite) => ({ suite, cases: selectCases(SUITES[suite], options) }))
    .filter(({ cases }) => cases.length > 0);
  if (selections.length === 0) {
    console.error('No case matches. --help lists the suites.');
    return false;
  }

  const processor = `${cpus()[0].model}, ${cpus().length} cores`;
  console.log(processor);
  const runs = [];
  for (const engine of options.engines) {
    for (const threads of options.threadCounts) {
      runs.push(await runSuites(engine, threads, selections, options));
    }
  }
  if (options.json) writeFileSync(options.json, JSON.stringify({ processor, runs }));
  return !runs.flatMap(({ suites }) => Object.values(suites).flat()).some(hasFailed);
}

const options = readOptions();
const server = await serveBench(FOLDERS, options);
try {
  if (!(await benchmark({ ...options, url: server.url }))) process.exitCode = 1;
} finally {
  await server.close();
}
