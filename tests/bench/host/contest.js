// Entering runtimes in a comparison: only those that compute a case rightly are timed.
import { checkOutputs } from '../../support/compare.js';
import { fetchCase } from '../../support/fetch-case.js';
import { mapValues } from './records.js';

// onnxruntime-web gives a Float16Array where the engine has one; cases hold the bits.
function withHalvesAsBits({ type, dims, data }) {
  const isHalf = type === 'float16';
  return {
    type,
    dims,
    data: isHalf ? new Uint16Array(data.buffer, data.byteOffset, data.length) : data,
  };
}

/**
 * `entrants` maps names to functions that load a session from the model's bytes. Calls
 * `measure(sessions, testCase)` with the sessions that passed, and adds the others' `problems` to what
 * it resolves to. Those are not disposed of: they may have trapped, so the host is replaced.
 */
export async function holdContest({ url }, entrants, measure) {
  const testCase = await fetchCase(url);
  const sessions = {};
  const problems = {};
  for (const [name, load] of Object.entries(entrants)) {
    try {
      const session = await load(testCase.bytes);
      checkOutputs(mapValues(await session.run(testCase.feeds), withHalvesAsBits), testCase);
      sessions[name] = session;
    } catch (error) {
      problems[name] = String(error?.message ?? error);
    }
  }
  const result = await measure(sessions, testCase);
  for (const session of Object.values(sessions)) await session.dispose();
  return { problems, ...result };
}
