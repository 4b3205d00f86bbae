// Sentence embeddings from MiniLM, which runs in a worker.
import { Tokenizer } from '@huggingface/tokenizers';
import { type LoadOptions, loadModel, type Model } from 'lanewise';
import { download, MINILM_FOLDER, MINILM_URL } from '../models.ts';

const MOST_TOKENS = 256;
const MOST_REMEMBERED = 5000;

export class Embedder {
  readonly #tokenizer: Tokenizer;
  readonly #model: Model;
  readonly #remembered = new Map<string, Float32Array>();

  private constructor(tokenizer: Tokenizer, model: Model) {
    this.#tokenizer = tokenizer;
    this.#model = model;
  }

  static async load(options: Pick<LoadOptions, 'signal' | 'onProgress'>): Promise<Embedder> {
    const [vocabulary, settings] = await Promise.all(
      ['tokenizer.json', 'tokenizer_config.json'].map(async (name) =>
        JSON.parse(await (await download(`${MINILM_FOLDER}/${name}`, options.signal)).text()),
      ),
    );
    const model = await loadModel(MINILM_URL, { ...options, worker: true });
    return new Embedder(new Tokenizer(vocabulary, settings), model);
  }

  /** The mean of the tokens' vectors, scaled to length 1. */
  async embed(text: string): Promise<Float32Array> {
    const known = this.#remembered.get(text);
    if (known) return known;

    const ids = this.#tokenizer.encode(text).ids.slice(0, MOST_TOKENS);
    const { last_hidden_state: states } = await this.#model.run({
      input_ids: ids,
      attention_mask: ids.map(() => 1),
      token_type_ids: ids.map(() => 0),
    });
    const sum = new Float32Array(states.dims[2]);
    states.toFloat32().forEach((value, index) => {
      sum[index % sum.length] += value;
    });
    const length = Math.hypot(...sum);
    const embedding = sum.map((value) => value / length);

    if (this.#remembered.size >= MOST_REMEMBERED) this.#remembered.clear();
    this.#remembered.set(text, embedding);
    return embedding;
  }
}

export function similarity(a: Float32Array, b: Float32Array): number {
  return a.reduce((sum, value, index) => sum + value * b[index], 0);
}
