#include "kernels/columns.h"

#include <math.h>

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

static void prepare_integers(Finish *finish, const Epilogue *epilogue, size_t first, size_t count,
                             const Panels *weights, float input_scale, int32_t input_zero_point,
                             float *scratch) {
  bool is_quantized = type_is_8_bit_integer(epilogue->output_type);
  v128_t to_output = wasm_f32x4_splat(is_quantized ? 1 / epilogue->output_scale : 1);
  v128_t from_input = wasm_f32x4_mul(wasm_f32x4_splat(input_scale), to_output);
  v128_t minus_zero_point = wasm_i32x4_splat(-input_zero_point);
  float *scales = scratch, *biases = scratch + count, *offsets = scratch + 2 * count;
  for (size_t i = 0; i < count; i += FLOAT_LANES) {
    v128_t scale = wasm_f32x4_mul(wasm_v128_load(weights->scales + first + i),
                                  load_columns(epilogue->scale, first + i, 1));
    wasm_v128_store(scales + i, wasm_f32x4_mul(scale, from_input));
    wasm_v128_store(biases + i,
                    wasm_f32x4_mul(load_columns(epilogue->bias, first + i, 0), to_output));
    wasm_v128_store(offsets + i,
                    wasm_i32x4_mul(wasm_v128_load(weights->sums + first + i), minus_zero_point));
  }
  finish->scales = scales;
  finish->biases = biases;
  finish->offsets = (const int32_t *)offsets;
  if (is_quantized)
    finish_set_bytes(finish, epilogue->output_type, epilogue->output_zero_point,
                     stored_bound(epilogue, epilogue->low), stored_bound(epilogue, epilogue->high));
}

void columns_prepare(Finish *finish, const Epilogue *epilogue, size_t first, size_t count,
                     const Panels *integer_weights, float input_scale, int32_t input_zero_point,
                     float *scratch) {
  count = round_up(count, PANEL_COLUMNS);
  finish->type = epilogue->output_type;
  finish->low = epilogue->low;
  finish->high = epilogue->high;
  if (epilogue->slope.values)
    finish->slopes = spread(epilogue->slope, first, count, scratch + 3 * count);
  if (integer_weights) {
    prepare_integers(finish, epilogue, first, count, integer_weights, input_scale, input_zero_point,
                     scratch);
    return;
  }
  if (epilogue->scale.values) finish->scales = spread(epilogue->scale, first, count, scratch);
  if (epilogue->scale.values || epilogue->bias.values)
    finish->biases = spread(epilogue->bias, first, count, scratch + count);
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
