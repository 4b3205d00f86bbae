// The one place that touches linear memory. Pointers above 2 GiB come out of wasm as negative
// numbers, so every address is made unsigned here.
import {
  ARRAY_CLASSES,
  copyElements,
  isArrayOf,
  type TensorData,
  type TensorType,
  TYPES,
} from './elements.ts';

export const PAGE_BYTES = 65536;

/** lw_tensor is a type, a rank, eight dimensions and a pointer. */
export const TENSOR_BYTES = 44;
const SHAPE_OFFSET = 4;
const DATA_OFFSET = 40;

/** Arguments to one String.fromCharCode() call, well under every engine's limit. */
const TEXT_CHUNK = 4096;

export interface TensorHeader {
  type: TensorType;
  dims: number[];
  address: number;
}

export class Heap {
  readonly memory: WebAssembly.Memory;
  #views!: Record<TensorType, TensorData>;
  #bytes!: Uint8Array;
  #words!: Int32Array;

  constructor(memory: WebAssembly.Memory) {
    this.memory = memory;
    this.#renewViews();
  }

  #renewViews(): void {
    const { buffer } = this.memory;
    const views = TYPES.map((type) => [type, new ARRAY_CLASSES[type](buffer)]);
    this.#views = Object.fromEntries(views);
    this.#bytes = this.#views.uint8 as Uint8Array;
    this.#words = this.#views.int32 as Int32Array;
  }

  get size(): number {
    return this.#bytes.length;
  }

  /** Makes the memory at least `bytes` long. Memory grows in no other way. */
  grow(bytes: number): boolean {
    const needed = Math.ceil(((bytes >>> 0) - this.size) / PAGE_BYTES);
    // Growing is slow, so take a little extra where the limit allows it.
    const generous = needed + Math.ceil(this.size / PAGE_BYTES / 32);
    for (const pages of [generous, needed]) {
      try {
        this.memory.grow(pages);
      } catch {
        continue;
      }
      this.#renewViews();
      return true;
    }
    return false;
  }

  word(address: number): number {
    return this.#words[address >>> 2];
  }

  /** A view that is valid until wasm is next called. */
  bytes(address: number, size: number): Uint8Array {
    return this.#bytes.subarray(address >>> 0, (address >>> 0) + (size >>> 0));
  }

  /** A copy of `count` elements: in `target`, if that is of their type and size. */
  read(type: TensorType, address: number, count: number, target?: TensorData): TensorData {
    const view = this.#views[type];
    const first = (address >>> 0) / view.BYTES_PER_ELEMENT;
    if (target?.length !== count || !isArrayOf(type, target))
      return view.slice(first, first + count);
    copyElements(target, view.subarray(first, first + count));
    return target;
  }

  write(type: TensorType, address: number, data: TensorData): void {
    const view = this.#views[type];
    if (data.length) copyElements(view, data, (address >>> 0) / view.BYTES_PER_ELEMENT);
  }

  readAscii(address: number, size: number): string {
    const bytes = this.bytes(address, size);
    let text = '';
    for (let i = 0; i < size; i += TEXT_CHUNK) {
      // Spreading would go through an iterator, which is far slower.
      text += Reflect.apply(String.fromCharCode, undefined, bytes.subarray(i, i + TEXT_CHUNK));
    }
    return text;
  }

  writeShape(address: number, dims: readonly number[]): void {
    const first = address >>> 2;
    this.#words[first] = dims.length;
    for (let i = 0; i < dims.length; i++) this.#words[first + 1 + i] = dims[i];
  }

  /** Undefined for an absent tensor. */
  readHeader(tensor: number): TensorHeader | undefined {
    const rank = this.word(tensor + SHAPE_OFFSET);
    if (rank < 0) return undefined;
    const dims: number[] = [];
    for (let i = 1; i <= rank; i++) dims.push(this.word(tensor + SHAPE_OFFSET + 4 * i));
    return { type: TYPES[this.word(tensor)], dims, address: this.word(tensor + DATA_OFFSET) };
  }

  writeHeader(tensor: number, type: TensorType, dims: readonly number[]): void {
    this.#words[tensor >>> 2] = TYPES.indexOf(type);
    this.writeShape(tensor + SHAPE_OFFSET, dims);
  }
}
