export type { DataOf, Elements, Scalar, TensorData, TensorType } from './elements.ts';
export { type ErrorCode, LanewiseError } from './errors.ts';
export { describeModel, loadModel, loadModelSync } from './load.ts';
export { default, env, InferenceSession } from './ort/index.ts';
export { type ImageOptions, type ImageTensor, imageToTensor } from './processing/image.ts';
export type { Drawable, Pixels } from './processing/pixels.ts';
export {
  nonMaxSuppression,
  type Ranked,
  type SuppressionOptions,
  softmax,
  topK,
  type Values,
} from './processing/results.ts';
export { openDimensions, sampleFeeds } from './processing/samples.ts';
export type { Quantization } from './quantization.ts';
export { quantize } from './quantize.ts';
export { Tensor } from './tensor.ts';
export type * from './types.ts';
