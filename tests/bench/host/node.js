// A Node process that takes measurements for its parent.
import * as exported from './measurements.js';

const measurements = { ...exported };

process.on('message', ({ name, settings, subject }) => {
  measurements[name](settings, subject).then(
    (result) => process.send({ result }),
    (error) => process.send({ error: String(error?.message ?? error) }),
  );
});
process.on('disconnect', () => process.exit());
