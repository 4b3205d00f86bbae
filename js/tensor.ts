import { convertElements, valuesOf } from './convert.ts';
import {
  ARRAY_CLASSES,
  countOf,
  type DataOf,
  type Elements,
  isElements,
  isShape,
  isType,
  isTypedArray,
  type TensorData,
  type TensorType,
  TYPES,
} from './elements.ts';
import { invalidInput, kindOf } from './errors.ts';
import { optionsFrom } from './options.ts';
import {
  elementsToPicture,
  type FromImageOptions,
  type ImageDataLike,
  pictureToDataUrl,
  pictureToElements,
  type ToImageOptions,
} from './processing/ort-pictures.ts';
import type { Drawable, Pixels } from './processing/pixels.ts';
import { dequantize, type Quantization } from './quantization.ts';

/** The type that an array holds when nothing else is said. */
function typeOfData(data: Elements): TensorType {
  if (!isTypedArray(data)) return typeof data[0] === 'boolean' ? 'bool' : 'float32';
  const name = kindOf(data)
    .toLowerCase()
    .replace(/big|clamped|array/g, '');
  return name as TensorType;
}

/** A dense, row-major array with a shape. */
export class Tensor<Type extends TensorType = TensorType> {
  type: Type;
  dims: number[];
  data: DataOf[Type];
  /** Present on a quantized model's outputs, and on what `quantize` returns. */
  declare quantization?: Quantization;

  /** An array of the right class is used as it is; other data is converted. */
  constructor(type: Type, data: Elements, dims?: readonly number[]);
  constructor(data: Elements, dims?: readonly number[]);
  constructor(first: Type | Elements, second?: Elements, third?: readonly number[]) {
    const isTyped = typeof first === 'string';
    const data = isTyped ? second : first;
    if (!isElements(data)) throw invalidInput(`a tensor's data is an array, not ${kindOf(data)}`);
    const type = isTyped ? first : typeOfData(data);
    const dims = (isTyped ? third : second) ?? [data.length];
    if (!isType(type)) throw invalidInput(`"${type}" is not one of the types ${TYPES.join(', ')}`);
    if (!isShape(dims) || countOf(dims) !== data.length) {
      throw invalidInput(`a tensor of ${data.length} elements cannot have the shape [${dims}]`);
    }
    this.type = type as Type;
    this.dims = dims.slice();
    this.data = (
      data instanceof ARRAY_CLASSES[type]
        ? data
        : convertElements(data, type, type, `a ${type} tensor`)
    ) as DataOf[Type];
  }

  /** The number of elements. */
  get size(): number {
    return this.data.length;
  }

  /** A new array of the real values, whatever the type and quantization. */
  toFloat32(): Float32Array {
    const values = valuesOf(this.data, this.type);
    if (this.quantization) return dequantize(values, this.dims, this.quantization);
    if (values !== this.data) return values as Float32Array;
    return typeof values[0] === 'bigint'
      ? Float32Array.from(values, Number)
      : new Float32Array(values as ArrayLike<number>);
  }

  /** The same data in another shape. */
  reshape(dims: readonly number[]): Tensor<Type> {
    if (this.quantization?.axis !== undefined) {
      throw invalidInput('a tensor that is quantized along an axis cannot be reshaped');
    }
    const tensor = new Tensor(this.type, this.data, dims);
    if (this.quantization) tensor.quantization = this.quantization;
    return tensor;
  }

  // The rest is for programs written against onnxruntime.

  get location(): 'cpu' {
    return 'cpu';
  }

  async getData(): Promise<DataOf[Type]> {
    return this.data;
  }

  /** There is nothing to release: the data is an ordinary array. */
  dispose(): void {}

  static async fromImage(
    image: Pixels | Drawable | string,
    options?: FromImageOptions,
  ): Promise<Tensor<'float32'>> {
    const { data, dims } = await pictureToElements(image, optionsFrom(options));
    return new Tensor('float32', data, dims);
  }

  toImageData(options?: ToImageOptions): ImageDataLike {
    return elementsToPicture(this.toFloat32(), this.dims, optionsFrom(options));
  }

  toDataURL(options?: ToImageOptions): string {
    return pictureToDataUrl(this.toImageData(options));
  }
}

/** Wraps data that is known to be right, without the constructor's checks and copy. */
export function adoptTensor(
  type: TensorType,
  data: TensorData,
  dims: number[],
  quantization?: Quantization,
): Tensor {
  const tensor: Tensor = Object.create(Tensor.prototype);
  tensor.type = type;
  tensor.dims = dims;
  tensor.data = data;
  if (quantization) tensor.quantization = quantization;
  return tensor;
}
