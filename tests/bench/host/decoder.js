// Generating with a key-value cache. lanewise keeps it as `state`; the peer's is fed back.
import { checkOutputs } from '../../support/compare.js';
import { holdContest } from './contest.js';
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

const outputFor = (input) => input.replace('past_key_values', 'present');

/** Reads the prompt, feeding back the cache of each of `cachePorts`. */
async function startGenerating(session, cachePorts) {
  const empty = ({ type, dims }) => ({ type, dims: dims.with(2, 0), data: new Float32Array() });
  let cache = Object.fromEntries(cachePorts.map((port) => [port.name, empty(port)]));
  let position = 0;
  const generator = {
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

async function timeTokens(generators, settings) {
  const turns = TIMED_TOKENS / TOKENS_A_TURN;
  const times = mapValues(generators, () => 0);
  for (let turn = 0; turn < turns; turn++) {
    for (const [name, { advance }] of Object.entries(generators)) {
      times[name] += (await timeCalls(advance, TOKENS_A_TURN)) / turns;
      await endTurn(settings);
    }
  }
  return times;
}

/** Milliseconds a token. With `state`, lanewise must first give the logits that it gives without. */
export function measureDecoder(settings, description) {
  const loaders = loadersFor(description, settings);
  const cachePorts = description.inputs.filter(({ name }) => name.startsWith('past_key_values'));
  const state = Object.fromEntries(cachePorts.map(({ name }) => [outputFor(name), name]));

  return holdContest(description, loaders, async (sessions, { bytes }) => {
    const generators = {};
    for (const [name, session] of Object.entries(sessions)) {
      generators[name] = await startGenerating(session, cachePorts);
      if (!session.model) continue;
      const outputs = [{ ...description.outputs[0], ...generators[name].logits }];
      session.dispose();
      sessions[name] = await loaders[name](bytes, { state });
      generators[name] = await startGenerating(sessions[name], []);
      checkOutputs({ logits: generators[name].logits }, { ...description, outputs });
    }
    return { times: await timeTokens(generators, settings) };
  });
}
