// Generating with a key-value cache. lanewise keeps it as `state`; the peer's is fed back.
import { checkOutputs } from '../../support/compare.js';
import { fetchCase } from '../../support/fetch-case.js';
import { mapValues } from './records.js';
import { loadersFor } from './runtimes.js';
import { endTurn, timeCalls } from './timing.js';

const PROMPT_TOKENS = 256;
const TIMED_TOKENS = 256;
const TOKENS_A_TURN = 32;
const WARM_UP_TOKENS = 8;

// Tokens do not depend on the logits, so that every runtime does the same work.
const tokenAt = (position) => 300 + ((position * 37) % 101);

function tokenFeeds(start, count) {
  const row = (length, valueAt) => ({
    type: 'int64',
    dims: [1, length],
    data: BigInt64Array.from({ length }, (_, i) => BigInt(valueAt(i))),
  });
  return {
    input_ids: row(count, (i) => tokenAt(start + i)),
    position_ids: row(count, (i) => start + i),
    attention_mask: row(start + count, () => 1),
  };
}

async function startGenerating(load, bytes, cachePorts) {
  const outputFor = (input) => input.replace('past_key_values', 'present');
  const state = Object.fromEntries(cachePorts.map(({ name }) => [outputFor(name), name]));
  const session = await load(bytes, { state });
  const keepsState = session.model !== undefined;
  const empty = ({ name, type, dims }) => [
    name,
    { type, dims: dims.with(2, 0), data: new Float32Array() },
  ];
  let cache = keepsState ? {} : Object.fromEntries(cachePorts.map(empty));
  let position = 0;

  const generator = {
    dispose: session.dispose,
    async advance(count = 1) {
      const outputs = await session.run({ ...tokenFeeds(position, count), ...cache });
      cache = mapValues(cache, (_, name) => outputs[outputFor(name)]);
      position += count;
      generator.logits = outputs.logits;
    },
  };
  await generator.advance(PROMPT_TOKENS - WARM_UP_TOKENS);
  await timeCalls(generator.advance, WARM_UP_TOKENS);
  return generator;
}

/** Milliseconds a token. The runtimes' last logits must agree within the case's tolerance. */
export async function measureDecoder(settings, testCase) {
  const { bytes } = await fetchCase(testCase.url);
  const cachePorts = testCase.inputs.filter(({ name }) => name.startsWith('past_key_values'));
  const generators = {};
  try {
    for (const [name, load] of Object.entries(loadersFor(testCase, settings))) {
      generators[name] = await startGenerating(load, bytes, cachePorts);
    }
    const turns = TIMED_TOKENS / TOKENS_A_TURN;
    const times = mapValues(generators, () => 0);
    for (let turn = 0; turn < turns; turn++) {
      for (const [name, { advance }] of Object.entries(generators)) {
        times[name] += (await timeCalls(advance, TOKENS_A_TURN)) / turns;
        await endTurn(settings);
      }
    }
    const { type, dims, data } = Object.values(generators).at(-1).logits;
    const outputs = [{ ...testCase.outputs[0], type, dims, data }];
    checkOutputs({ logits: generators.lanewise.logits }, { ...testCase, outputs });
    return { times, problems: {} };
  } finally {
    for (const { dispose } of Object.values(generators)) await dispose();
  }
}
