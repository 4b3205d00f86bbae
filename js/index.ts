export type { DataOf, Elements, Scalar, TensorData, TensorType } from './elements.ts';
export { type ErrorCode, LanewiseError } from './errors.ts';
export { loadModel, loadModelSync } from './load.ts';
export type { Quantization } from './quantization.ts';
export { quantize } from './quantize.ts';
export { Tensor } from './tensor.ts';
export type * from './types.ts';
