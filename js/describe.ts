// Reads what an imported model declares.
import { TYPES } from './elements.ts';
import type { Heap } from './heap.ts';
import type { Instance } from './instance.ts';
import type { Quantization } from './quantization.ts';
import type { Description, Port, Signature } from './types.ts';

// As wasm/describe.c writes them.
interface RawQuantization {
  count: number;
  axis: number;
  scales: number;
  zeroPoints: number;
}

interface RawPort {
  name: string;
  type: number;
  dims: number[] | null;
  dimNames: (string | null)[];
  quantization: RawQuantization;
}

interface RawSignature {
  name: string;
  inputs: RawPort[];
  outputs: RawPort[];
}

interface RawModel {
  signatures: RawSignature[];
  metadata: { name: string; value: string | { address: number; size: number } }[];
  origins: [address: number, op: string][];
  externalFiles: string[];
}

export interface Declaration extends Description {
  /** In the file's order, which a record does not keep for names that look like numbers. */
  signatureNames: string[];
  externalFiles: string[];
}

function readQuantization(heap: Heap, raw: RawQuantization): Quantization {
  const { count, axis } = raw;
  const scales = Array.from(heap.read('float32', raw.scales, count) as Float32Array);
  const zeroPoints = Array.from(heap.read('int32', raw.zeroPoints, count) as Int32Array);
  const first = { scale: scales[0], zeroPoint: zeroPoints[0] };
  return count === 1 ? first : { ...first, axis, scales, zeroPoints };
}

function readPort(heap: Heap, { name, type, dims, dimNames, quantization }: RawPort): Port {
  return {
    name,
    type: TYPES[type],
    dims: dims?.map((dim, i) => (dim < 0 ? dimNames[i] || '?' : dim)) ?? [],
    ...(dims === null && { unknownRank: true }),
    ...(quantization.count > 0 && { quantization: readQuantization(heap, quantization) }),
  };
}

function readSignature(heap: Heap, { inputs, outputs }: RawSignature): Signature {
  return {
    inputs: inputs.map((port) => readPort(heap, port)),
    outputs: outputs.map((port) => readPort(heap, port)),
  };
}

function countOperators(origins: RawModel['origins']): Record<string, number> {
  const counts = new Map<string, number>();
  for (const op of new Map(origins).values()) counts.set(op, (counts.get(op) ?? 0) + 1);
  return Object.fromEntries(counts);
}

export function readDeclaration(instance: Instance): Declaration {
  const { heap } = instance;
  const raw = instance.ask<RawModel>(instance.exports.describeModel);
  const [main, ...named] = raw.signatures;
  const metadata = raw.metadata.map(({ name, value }) => [
    name,
    typeof value === 'string' ? value : heap.read('uint8', value.address, value.size),
  ]);
  return {
    ...readSignature(heap, main),
    metadata: Object.fromEntries(metadata),
    operators: countOperators(raw.origins),
    signatures: Object.fromEntries(named.map((each) => [each.name, readSignature(heap, each)])),
    signatureNames: named.map(({ name }) => name),
    externalFiles: raw.externalFiles,
  };
}
