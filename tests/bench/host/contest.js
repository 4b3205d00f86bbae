// Entering runtimes in a comparison: only those that compute a case rightly are timed.
import { checkOutputs } from '../../support/compare.js';
import { fetchCase } from '../../support/fetch-case.js';

/**
 * `entrants` maps names to functions that load a session from the model's bytes. Calls
 * `measure(sessions, feeds)` with the sessions that passed, and adds the others' `problems` to what
 * it resolves to.
 */
export async function holdContest({ url }, entrants, measure) {
  const testCase = await fetchCase(url);
  const { bytes, feeds } = testCase;
  const loaded = [];
  const sessions = {};
  const problems = {};
  try {
    for (const [name, load] of Object.entries(entrants)) {
      try {
        const session = await load(bytes);
        loaded.push(session);
        checkOutputs(await session.run(feeds), testCase);
        sessions[name] = session;
      } catch (error) {
        problems[name] = String(error?.message ?? error);
      }
    }
    return { problems, ...(await measure(sessions, feeds)) };
  } finally {
    for (const session of loaded) await session.dispose();
  }
}
