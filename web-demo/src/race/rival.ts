import type { Tensor } from 'lanewise';
import type { ModelFiles } from '../models.ts';

/** Another runtime, with a model loaded and its feeds chosen. */
export interface Rival {
  name: string;
  downloadBytes: number;
  /** From typed arrays to typed arrays, the outputs in the model's order. */
  run(): Promise<ArrayLike<number | bigint>[]>;
  dispose(): unknown;
}

export type LoadRival = (files: ModelFiles, feeds: Record<string, Tensor>) => Promise<Rival>;
