// An app that knows nothing of lanewise. It runs in Node and in a page.
import { env, pipeline } from '@huggingface/transformers';
import { NonRealTimeVAD } from '@ricky0123/vad-web';
import { Silero } from '@ricky0123/vad-web/dist/models/silero.js';

const SAMPLE_RATE = 16000;
const FRAME_SAMPLES = 512;
const WAV_HEADER_BYTES = 44;

async function embed(options) {
  const extract = await pipeline('feature-extraction', 'minilm', options);
  const sentences = [
    'The ferry leaves at noon.',
    'A much longer sentence, so that the first is padded.',
  ];
  return Array.from((await extract(sentences, { pooling: 'mean', normalize: true })).data);
}

async function generate(options) {
  const write = await pipeline('text-generation', 'distilgpt2', options);
  const [{ generated_text }] = await write('The lighthouse keeper', {
    max_new_tokens: 20,
    do_sample: false,
  });
  await write.dispose();
  return generated_text;
}

async function listen(read) {
  const recording = new Int16Array(await read('speech.wav'), WAV_HEADER_BYTES);
  // Twice, with a silence between.
  const audio = Float32Array.from(
    [...recording, ...Array(2 * SAMPLE_RATE).fill(0), ...recording],
    (sample) => sample / 32768,
  );

  let ort;
  const ortConfig = (given) => {
    ort = given;
  };
  const detector = await NonRealTimeVAD.new({
    modelURL: 'silero_vad_legacy.onnx',
    modelFetcher: read,
    ortConfig,
  });
  const stretches = [];
  for await (const { start, end } of detector.run(audio, SAMPLE_RATE)) stretches.push([start, end]);

  // The newer model, which the library otherwise uses only on a microphone.
  const silero = await Silero.new(ort, () => read('silero_vad_v5.onnx'));
  const chances = [];
  for (let at = 0; at + FRAME_SAMPLES <= recording.length; at += FRAME_SAMPLES) {
    chances.push((await silero.process(audio.slice(at, at + FRAME_SAMPLES))).isSpeech);
  }
  return { stretches, chances, runtime: ort.env.versions.lanewise };
}

/** `folder` holds the models, and `read` gives one of its files as an ArrayBuffer. */
export async function runTasks(folder, read) {
  Object.assign(env, {
    localModelPath: folder,
    allowLocalModels: true,
    allowRemoteModels: false,
    useBrowserCache: false,
  });
  return {
    embeddings: await embed({ dtype: 'fp32' }),
    text: await generate({ dtype: 'fp32' }),
    speech: await listen(read),
    runtime: env.backends.onnx.versions.lanewise,
  };
}
