#include "kernels/columns.h"

#include "kernels/vector_math.h"

static v128_t load_columns(PerColumn source, size_t column, float absent) {
  if (!source.values) return wasm_f32x4_splat(absent);
  return source.varies ? wasm_v128_load(source.values + column)
                       : wasm_v128_load32_splat(source.values);
}

// An array with a value for each column, in place if there is one already.
static const float *spread(PerColumn source, size_t first, size_t count, float *scratch) {
  if (source.varies) return source.values + first;
  for (size_t i = 0; i < count; i += FLOAT_LANES)
    wasm_v128_store(scratch + i, load_columns(source, 0, 0));
  return scratch;
}

static int32_t stored_bound(const Epilogue *epilogue, float bound) {
  float lowest = epilogue->output_type == LW_INT8 ? -128 : 0;
  float stored = nearbyintf(bound / epilogue->output_scale) + (float)epilogue->output_zero_point;
  return (int32_t)MIN(MAX(stored, lowest), lowest + 255);
}

// A bias that was stored as a whole number of the sum's steps goes back to being one. The result is
// then rounded just as other runtimes round it, where the least difference would grow, layer by
// layer, to the size of the quantization noise. Returns those numbers, and clears their biases.
static v128_t take_whole_biases(v128_t *biases, v128_t steps) {
  v128_t ratio = wasm_f32x4_div(*biases, steps), whole = wasm_f32x4_nearest(ratio);
  v128_t size = wasm_f32x4_abs(whole);
  v128_t is_whole = wasm_v128_and(wasm_f32x4_lt(size, LANES(0x1p24f)),
                                  wasm_f32x4_le(wasm_f32x4_abs(wasm_f32x4_sub(ratio, whole)),
                                                wasm_f32x4_mul(size, LANES(0x1p-21f))));
  *biases = wasm_v128_andnot(*biases, is_whole);
  return wasm_v128_and(wasm_i32x4_trunc_sat_f32x4(whole), is_whole);
}

static void prepare_integers(Finish *finish, const Epilogue *epilogue, size_t first, size_t count,
                             const IntegerSums *sums, float *scratch) {
  const Panels *weights = sums->weights;
  bool is_quantized = type_is_8_bit_integer(epilogue->output_type);
  v128_t output_scale = wasm_f32x4_splat(epilogue->output_scale);
  v128_t input_scale = wasm_f32x4_splat(sums->input_scale);
  v128_t minus_zero_point = wasm_i32x4_splat(-sums->input_zero_point);
  v128_t largest_sum = wasm_f32x4_splat((float)weights->depth * 255 * 255 + 0x1p24f),
         largest = zero_lanes();
  size_t real_count = MIN(count, weights->columns - first);
  float *scales = scratch, *biases = scratch + count, *offsets = scratch + 2 * count;
  for (size_t i = 0; i < count; i += FLOAT_LANES) {
    v128_t scale =
        wasm_f32x4_mul(wasm_f32x4_mul(wasm_v128_load(weights->scales + first + i), input_scale),
                       load_columns(epilogue->scale, first + i, 1));
    v128_t bias = load_columns(epilogue->bias, first + i, 0);
    v128_t offset = wasm_i32x4_mul(wasm_v128_load(weights->sums + first + i), minus_zero_point);
    if (is_quantized) {
      if (!sums->varies_by_row) offset = wasm_i32x4_add(offset, take_whole_biases(&bias, scale));
      scale = wasm_f32x4_div(scale, output_scale);
      bias = wasm_f32x4_div(bias, output_scale);
      v128_t reach = multiply_add(wasm_f32x4_abs(scale), largest_sum, wasm_f32x4_abs(bias));
      largest = wasm_f32x4_pmax(
          largest,
          wasm_v128_and(reach, first_lanes(MIN(real_count - MIN(i, real_count), FLOAT_LANES))));
    }
    wasm_v128_store(scales + i, scale);
    wasm_v128_store(biases + i, bias);
    wasm_v128_store(offsets + i, offset);
  }
  finish->scales = scales;
  finish->biases = biases;
  finish->offsets = (const int32_t *)offsets;
  if (!is_quantized) return;

  int32_t zero_point = epilogue->output_zero_point, low = stored_bound(epilogue, epilogue->low);
  finish_set_bytes(finish, epilogue->output_type, zero_point, low,
                   stored_bound(epilogue, epilogue->high));
  bool is_bounded =
      !sums->varies_by_row && wasm_i32x4_all_true(wasm_f32x4_lt(largest, LANES(0x1p22f)));
  finish->rounding = !is_bounded                               ? ROUND_ANY
                     : RELAXED_SIMD && !epilogue->ties_to_even ? ROUND_BY_TRUNCATING
                                                               : ROUND_BOUNDED;
  v128_t shift = wasm_f32x4_splat((float)(zero_point - low) + 0.5f);
  for (size_t i = 0; i < count && finish->rounding == ROUND_BY_TRUNCATING; i += FLOAT_LANES)
    wasm_v128_store(biases + i, wasm_f32x4_add(wasm_v128_load(biases + i), shift));
}

void columns_prepare(Finish *finish, const Epilogue *epilogue, size_t first, size_t count,
                     const IntegerSums *integers, float *scratch) {
  count = round_up(count, PANEL_COLUMNS);
  finish->type = epilogue->output_type;
  finish->low = epilogue->low;
  finish->high = epilogue->high;
  finish->has_low = epilogue->low > -INFINITY;
  finish->has_high = epilogue->high < INFINITY;
  if (epilogue->slope.values)
    finish->slopes = spread(epilogue->slope, first, count, scratch + 3 * count);
  if (integers) {
    prepare_integers(finish, epilogue, first, count, integers, scratch);
    return;
  }
  if (epilogue->scale.values) finish->scales = spread(epilogue->scale, first, count, scratch);
  if (epilogue->scale.values || epilogue->bias.values)
    finish->biases = spread(epilogue->bias, first, count, scratch + count);
}

void columns_add_scales(Finish *finish, const float *scales, size_t count, float *scratch) {
  count = round_up(count, PANEL_COLUMNS);
  for (size_t i = 0; i < count && finish->scales; i += FLOAT_LANES)
    wasm_v128_store(scratch + i,
                    wasm_f32x4_mul(wasm_v128_load(finish->scales + i), wasm_v128_load(scales + i)));
  finish->scales = finish->scales ? scratch : scales;
  if (!finish->biases) finish->biases = spread((PerColumn){0}, 0, count, scratch + count);
}

void epilogue_activate(const Epilogue *epilogue, char *output, size_t stride, size_t rows,
                       size_t columns) {
  if (!epilogue->activation) return;
  if (stride == columns * sizeof(float)) {
    columns *= rows;
    rows = 1;
  }
  for (; rows > 0; rows--, output += stride)
    epilogue->activation(columns, output, (const void *[]){output}, &epilogue->activation_params);
}
