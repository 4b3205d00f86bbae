// Asks the engine which instructions it has, and what it and the processor run best.
import { now } from './host.ts';

const HEADER = [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0];

/** A module of one function that applies this SIMD instruction to two zero vectors. */
function moduleUsing(opcode: number[]): Uint8Array<ArrayBuffer> {
  const zeroVector = [0x41, 0, 0xfd, 0x0f];
  const body = [0, ...zeroVector, ...zeroVector, 0xfd, ...opcode, 0x0b];
  const typeSection = [1, 5, 1, 0x60, 0, 1, 0x7b];
  const functionSection = [3, 2, 1, 0];
  const codeSection = [10, body.length + 2, 1, body.length, ...body];
  return new Uint8Array([...HEADER, ...typeSection, ...functionSection, ...codeSection]);
}

const SWIZZLE = [0x0e];
const RELAXED_SWIZZLE = [0x80, 0x02];

export function hasSimd(): boolean {
  return WebAssembly.validate(moduleUsing(SWIZZLE));
}

export function hasRelaxedSimd(): boolean {
  return WebAssembly.validate(moduleUsing(RELAXED_SWIZZLE));
}

/** V8 before 13, as in Node 22, runs out of x86's registers in the tallest tiles. */
export function needsShortTiles(): boolean {
  const { arch, versions } = globalThis.process ?? {};
  return arch === 'x64' && Number.parseInt(versions?.v8, 10) < 13;
}

interface Probes {
  hasVnni(): number;
  runChain(multiplies: boolean, length: number): number;
}

/**
 * Of the cores that have AVX-VNNI, AMD's Zen 5 alone takes two cycles to add integer vectors and
 * three to multiply them; Intel's take one, and four or more. So five additions race two multiplies,
 * for about 3 ms. Latencies hold on a busy core and in a baseline compiler.
 */
function additionsLoseRace({ runChain }: Probes): boolean {
  const best = [Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY];
  for (let round = 1; ; round++) {
    for (const [side, length] of [1_000_000, 400_000].entries()) {
      const start = now();
      runChain(side === 1, length);
      best[side] = Math.min(best[side], now() - start);
    }
    const ratio = best[0] / best[1];
    const isClose = ratio > 0.6 && ratio < 1.25;
    if (round >= (isClose ? 12 : 3)) return ratio > 1;
  }
}

/** Once for all instances, so that they give the same bits. */
let isZen5: boolean | undefined;

/** Whether products should trade multiplies for additions, which is known to pay only on Zen 5. */
export function gainsFromPairs(probes: Probes): boolean {
  // An AudioWorklet's only clock is too coarse.
  if (!probes.hasVnni() || !globalThis.performance) return false;
  isZen5 ??= additionsLoseRace(probes);
  return isZen5;
}
