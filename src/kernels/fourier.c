// Stockham's mixed-radix algorithm. It goes back and forth between two buffers and so needs no bit
// reversal, and with a signal in each lane it needs no shuffles either.
#include "kernels/fourier.h"

#include <string.h>

#include "base/sizes.h"
#include "kernels/elementwise_series.h"
#include "kernels/vector_math.h"

// A radix costs its square, so above this the chirp's three long transforms are cheaper.
enum { LARGEST_RADIX = 31 };

// One sample of four signals.
typedef struct Lanes {
  v128_t real, imaginary;
} Lanes;

ALWAYS_INLINE Lanes add(Lanes a, Lanes b) {
  return (Lanes){wasm_f32x4_add(a.real, b.real), wasm_f32x4_add(a.imaginary, b.imaginary)};
}

ALWAYS_INLINE Lanes subtract(Lanes a, Lanes b) {
  return (Lanes){wasm_f32x4_sub(a.real, b.real), wasm_f32x4_sub(a.imaginary, b.imaginary)};
}

ALWAYS_INLINE Lanes conjugate(Lanes a) {
  return (Lanes){a.real, wasm_f32x4_neg(a.imaginary)};
}

ALWAYS_INLINE Lanes splat(Complex a) {
  return (Lanes){wasm_f32x4_splat(a.real), wasm_f32x4_splat(a.imaginary)};
}

ALWAYS_INLINE Lanes multiply(Lanes a, Complex factor) {
  Lanes b = splat(factor);
  return (Lanes){
      wasm_f32x4_sub(wasm_f32x4_mul(a.real, b.real), wasm_f32x4_mul(a.imaginary, b.imaginary)),
      multiply_add(a.real, b.imaginary, wasm_f32x4_mul(a.imaginary, b.real))};
}

// ---- Easy lengths ----

// A pass splits `stride` interleaved transforms of length radix * count into radix * stride of
// length `count`.
static void pass_of_four(size_t count, size_t stride, const Complex *twiddles, Lanes *output,
                         const Lanes *input) {
  size_t quarter = count * stride;
  for (size_t turn = 0; turn < quarter; turn += stride, output += 3 * stride) {
    for (size_t i = 0; i < stride; i++, input++, output++) {
      Lanes even_sum = add(input[0], input[2 * quarter]);
      Lanes even_difference = subtract(input[0], input[2 * quarter]);
      Lanes odd_sum = add(input[quarter], input[3 * quarter]);
      Lanes odd_difference = subtract(input[quarter], input[3 * quarter]);
      Lanes rotated = {odd_difference.imaginary, wasm_f32x4_neg(odd_difference.real)};
      output[0] = add(even_sum, odd_sum);
      output[stride] = multiply(add(even_difference, rotated), twiddles[turn]);
      output[2 * stride] = multiply(subtract(even_sum, odd_sum), twiddles[2 * turn]);
      output[3 * stride] = multiply(subtract(even_difference, rotated), twiddles[3 * turn]);
    }
  }
}

static void pass_of_any(size_t radix, size_t count, size_t stride, const Complex *twiddles,
                        Lanes *output, const Lanes *input) {
  size_t part = count * stride, length = radix * part;
  for (size_t turn = 0; turn < part; turn += stride, input += stride) {
    for (size_t k = 0; k < radix; k++) {
      for (size_t i = 0; i < stride; i++) {
        Lanes sum = input[i];
        for (size_t at = part, angle = 0; at < length; at += part) {
          angle += k * part;
          if (angle >= length) angle -= length;
          sum = add(sum, multiply(input[at + i], twiddles[angle]));
        }
        *output++ = multiply(sum, twiddles[k * turn]);
      }
    }
  }
}

// 0 if there is none.
static size_t next_radix(size_t length) {
  if (length % 4 == 0) return 4;
  for (size_t radix = 2; radix <= LARGEST_RADIX; radix++)
    if (length % radix == 0) return radix;
  return 0;
}

// Transforms buffers[0], and swaps the buffers so that the result is there too.
static void transform_easy(const FourierPlan *plan, Lanes *buffers[2]) {
  for (size_t count = plan->easy_length, stride = 1; count > 1;) {
    size_t radix = next_radix(count);
    Lanes *input = buffers[0], *output = buffers[1];
    count /= radix;
    if (radix == 4)
      pass_of_four(count, stride, plan->twiddles, output, input);
    else
      pass_of_any(radix, count, stride, plan->twiddles, output, input);
    stride *= radix;
    buffers[0] = output;
    buffers[1] = input;
  }
}

// ---- Plans ----

size_t fourier_easy_length(size_t length) {
  size_t rest = length;
  for (size_t radix; rest > 1 && (radix = next_radix(rest));) rest /= radix;
  if (rest == 1) return length;
  size_t easy = 1;
  while (easy < 2 * length - 1) easy *= 2;
  return easy;
}

// exp(-2 pi i * step / steps). Whole quarter turns are exact.
static Complex root_of_unity(size_t step, size_t steps) {
  size_t quarters = 4 * step / steps;
  double angle = PI / 2 * (double)(4 * step % steps) / (double)steps;
  Complex root = {(float)series_cos(angle), (float)-series_sin(angle)};
  while (quarters--) root = (Complex){root.imaginary, -root.real};
  return root;
}

void fourier_fill_plan(const FourierPlan *plan, void *scratch) {
  size_t length = plan->length, easy = plan->easy_length;
  for (size_t i = 0; i < easy; i++) plan->twiddles[i] = root_of_unity(i, easy);
  if (easy == length) return;
  Lanes *buffers[] = {scratch, (Lanes *)scratch + easy};
  memset(scratch, 0, easy * sizeof(Lanes));
  for (size_t i = 0; i < length; i++) {
    plan->chirp[i] = root_of_unity((size_t)((uint64_t)i * i % (2 * length)), 2 * length);
    buffers[0][i] = buffers[0][i ? easy - i : 0] = conjugate(splat(plan->chirp[i]));
  }
  transform_easy(plan, buffers);
  for (size_t i = 0; i < easy; i++)
    plan->chirp_spectrum[i] =
        (Complex){wasm_f32x4_extract_lane(buffers[0][i].real, 0) / (float)easy,
                  wasm_f32x4_extract_lane(buffers[0][i].imaginary, 0) / (float)easy};
}

// ---- Any length ----

// An inverse transform is a forward one between two conjugations.
static void transform_by_chirp(const FourierPlan *plan, Lanes *buffers[2]) {
  for (size_t i = 0; i < plan->length; i++) buffers[0][i] = multiply(buffers[0][i], plan->chirp[i]);
  transform_easy(plan, buffers);
  for (size_t i = 0; i < plan->easy_length; i++)
    buffers[0][i] = conjugate(multiply(buffers[0][i], plan->chirp_spectrum[i]));
  transform_easy(plan, buffers);
  for (size_t i = 0; i < plan->length; i++)
    buffers[0][i] = multiply(conjugate(buffers[0][i]), plan->chirp[i]);
}

// Where each lane's signal starts. Lanes past the last signal repeat it.
static void find_signals(const FourierLayout *layout, size_t first, size_t samples, size_t parts,
                         size_t starts[FOURIER_GROUP]) {
  for (size_t lane = 0; lane < FOURIER_GROUP; lane++) {
    size_t signal = MIN(first + lane, layout->signals - 1);
    starts[lane] =
        (signal / layout->inner * samples * layout->inner + signal % layout->inner) * parts;
  }
}

ALWAYS_INLINE v128_t gather(const float *base, const size_t starts[FOURIER_GROUP]) {
  return wasm_f32x4_make(base[starts[0]], base[starts[1]], base[starts[2]], base[starts[3]]);
}

ALWAYS_INLINE void scatter(float *base, const size_t starts[FOURIER_GROUP], v128_t values) {
  wasm_v128_store32_lane(base + starts[0], values, 0);
  wasm_v128_store32_lane(base + starts[1], values, 1);
  wasm_v128_store32_lane(base + starts[2], values, 2);
  wasm_v128_store32_lane(base + starts[3], values, 3);
}

static void load_signals(const FourierPlan *plan, const FourierLayout *layout, size_t first,
                         Lanes *samples, const float *input) {
  size_t starts[FOURIER_GROUP], parts = layout->input_parts;
  find_signals(layout, first, layout->input_samples, parts, starts);
  size_t count = MIN(layout->input_samples, layout->is_half ? plan->length / 2 + 1 : plan->length);
  memset(samples + count, 0, (plan->easy_length - count) * sizeof(Lanes));
  for (size_t i = 0; i < count; i++, input += layout->inner * parts) {
    Lanes sample = {gather(input, starts),
                    parts == 2 ? gather(input + 1, starts) : wasm_f32x4_splat(0)};
    if (layout->is_half && i > 0) samples[plan->length - i] = sample;
    samples[i] = layout->inverse ? conjugate(sample) : sample;
  }
}

void fourier_transform(const FourierPlan *plan, const FourierLayout *layout, size_t first,
                       float *output, const float *input, void *scratch) {
  Lanes *buffers[] = {scratch, (Lanes *)scratch + plan->easy_length};
  load_signals(plan, layout, first, buffers[0], input);
  if (plan->easy_length == plan->length)
    transform_easy(plan, buffers);
  else
    transform_by_chirp(plan, buffers);

  size_t starts[FOURIER_GROUP], parts = layout->output_parts;
  find_signals(layout, first, layout->output_samples, parts, starts);
  float scale = 1 / (float)plan->length;
  Lanes scales = splat(layout->inverse ? (Complex){scale, -scale} : (Complex){1, 1});
  for (size_t i = 0; i < layout->output_samples; i++, output += layout->inner * parts) {
    scatter(output, starts, wasm_f32x4_mul(buffers[0][i].real, scales.real));
    if (parts == 2)
      scatter(output + 1, starts, wasm_f32x4_mul(buffers[0][i].imaginary, scales.imaginary));
  }
}

void complex_magnitudes(size_t count, float *output, const Complex *input) {
  for (size_t i = 0; i < count; i += FLOAT_LANES) {
    v128_t low = wasm_v128_load(input + i), high = wasm_v128_load(input + i + 2);
    v128_t real = wasm_i32x4_shuffle(low, high, 0, 2, 4, 6);
    v128_t imaginary = wasm_i32x4_shuffle(low, high, 1, 3, 5, 7);
    v128_t squares = multiply_add(real, real, wasm_f32x4_mul(imaginary, imaginary));
    store_up_to(output + i, wasm_f32x4_sqrt(squares), (count - i) * sizeof(float));
  }
}
