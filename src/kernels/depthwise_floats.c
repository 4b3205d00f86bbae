// For each four channels the table has the bias, and then a vector for each cell.
#include "kernels/depthwise.h"

enum { TABLE_BIAS, TABLE_CELLS };
enum { MOST_SLIDING_SIZE = 7 };

static size_t table_pitch(const Depthwise *conv) {
  return (TABLE_CELLS + conv->weights.depth) * VECTOR_BYTES;
}

static float value_for(PerColumn source, size_t channel, float absent) {
  return source.values ? source.values[source.varies ? channel : 0] : absent;
}

static void fill_table(const Depthwise *conv, void *scratch) {
  const Epilogue *epilogue = &conv->epilogue;
  float *cells = scratch;
  for (size_t channel = 0; channel < conv->channels; channel++) {
    float *lane = (float *)(conv->table + channel / 4 * table_pitch(conv)) + channel % 4;
    float scale = value_for(epilogue->scale, channel, 1);
    lane[TABLE_BIAS * 4] = value_for(epilogue->bias, channel, 0);
    panels_read_column(&conv->weights, channel, cells);
    for (size_t cell = 0; cell < conv->weights.depth; cell++)
      lane[(TABLE_CELLS + cell) * 4] = cells[cell] * scale;
  }
}

// Consecutive outputs of a row, or with dilation every so many, and the inputs under them.
typedef struct Sweep {
  const char *rows[MOST_SLIDING_SIZE]; // At input 0, which may be in the padding.
  char *output;
  size_t input_step, output_step;
  int32_t outputs;
  int32_t first_input, end_input; // Those outside are padding.
} Sweep;

// The window slides along the row with a sum in a register for each output that it touches, so
// each input is loaded once. Four channels at a time.
ALWAYS_INLINE void slide(const Depthwise *conv, const Sweep *sweep, int size, int stride) {
  const int open = (size + stride - 1) / stride;
  const size_t input_step = sweep->input_step, output_step = sweep->output_step;
  const uint32_t valid_inputs = (uint32_t)(sweep->end_input - sweep->first_input);
  const int32_t outputs = sweep->outputs, first_input = size - stride - (open - 1) * stride;
  const v128_t low = wasm_f32x4_splat(conv->epilogue.low);
  const v128_t high = wasm_f32x4_splat(conv->epilogue.high);
  const v128_t *table = (const v128_t *)conv->table;
  for (size_t offset = 0, bytes = conv->channels * sizeof(float); offset < bytes;
       offset += VECTOR_BYTES, table += TABLE_CELLS + size * size) {
    const char *rows[MOST_SLIDING_SIZE];
    v128_t sums[MOST_SLIDING_SIZE];
    UNROLL for (int y = 0; y < size; y++) rows[y] = sweep->rows[y];
    UNROLL for (int i = 0; i < open; i++) sums[i] = wasm_v128_load(table + TABLE_BIAS);
    char *output = sweep->output + offset;
    size_t at = offset + (size_t)first_input * input_step;
    uint32_t input = (uint32_t)(first_input - sweep->first_input);
    for (int32_t x = 1 - open; x < outputs; x++) {
      UNROLL for (int phase = 0; phase < stride; phase++, input++, at += input_step) {
        if (input >= valid_inputs) continue;
        UNROLL for (int y = 0; y < size; y++) {
          v128_t value = wasm_v128_load(offset_pointer(rows[y], at));
          UNROLL for (int i = 0; i < open; i++) {
            int cell = size - stride + phase - i * stride;
            if (cell >= 0)
              sums[i] = multiply_add(value, wasm_v128_load(table + TABLE_CELLS + y * size + cell),
                                     sums[i]);
          }
        }
      }
      if (x >= 0) {
        store_up_to(output, clamp_floats(sums[0], low, high), bytes - offset);
        output += output_step;
      }
      UNROLL for (int i = 1; i < open; i++) sums[i - 1] = sums[i];
      sums[open - 1] = wasm_v128_load(table + TABLE_BIAS);
    }
  }
}

typedef void Slider(const Depthwise *conv, const Sweep *sweep);

#define DEFINE_SLIDER(size, stride)                                                                \
  static void slide_##size##_by_##stride(const Depthwise *conv, const Sweep *sweep) {              \
    slide(conv, sweep, size, stride);                                                              \
  }
DEFINE_SLIDER(3, 1)
DEFINE_SLIDER(3, 2)
DEFINE_SLIDER(5, 1)
DEFINE_SLIDER(5, 2)
DEFINE_SLIDER(7, 1)

static Slider *slider_for(const Depthwise *conv) {
  static Slider *const sliders[MOST_SLIDING_SIZE + 1][2] = {
      [3] = {slide_3_by_1, slide_3_by_2}, [5] = {slide_5_by_1, slide_5_by_2}, [7] = {slide_7_by_1}};
  const DepthwiseAxis *x = &conv->x;
  bool slides = x->size == conv->y.size && x->size <= MOST_SLIDING_SIZE &&
                (x->stride == 1 || (x->stride == 2 && x->dilation == 1));
  return slides ? sliders[x->size][x->stride - 1] : NULL;
}

static int32_t divide_up_from_zero(int32_t value, int32_t divisor) {
  return value > 0 ? (value - 1) / divisor + 1 : 0;
}

static void run_sliding(const Depthwise *conv, const DepthwiseSpan *span, Slider *slider) {
  const DepthwiseAxis *x = &conv->x;
  for (int32_t first = span->first; first < span->end && first - span->first < x->dilation;
       first++) {
    int32_t start = first * x->stride - x->pad;
    Sweep sweep = {.output = span->output + (size_t)first * conv->output_stride,
                   .input_step = (size_t)x->dilation * conv->input_stride,
                   .output_step = (size_t)x->dilation * conv->output_stride,
                   .outputs = divide_up_from_zero(span->end - first, x->dilation),
                   .first_input = divide_up_from_zero(-start, x->dilation),
                   .end_input = divide_up_from_zero(x->input - start, x->dilation)};
    for (int32_t cell = 0; cell < x->size; cell++) {
      const char *row = depthwise_row(conv, span, cell);
      sweep.rows[cell] =
          offset_pointer(row ? row : conv->zeros, (size_t)start * conv->input_stride);
    }
    slider(conv, &sweep);
  }
}

// Any window: one pixel at a time, sixteen channels abreast.
static void run_general(const Depthwise *conv, const DepthwiseSpan *span) {
  enum { ABREAST = 4 };
  const DepthwiseAxis axis = conv->x;
  const size_t pitch = table_pitch(conv), bytes = conv->channels * sizeof(float);
  const size_t step = (size_t)axis.dilation * conv->input_stride;
  const v128_t low = wasm_f32x4_splat(conv->epilogue.low);
  const v128_t high = wasm_f32x4_splat(conv->epilogue.high);
  for (int32_t x = span->first; x < span->end; x++) {
    int32_t start = x * axis.stride - axis.pad, first = divide_up_from_zero(-start, axis.dilation);
    int32_t end = MIN(axis.size, divide_up_from_zero(axis.input - start, axis.dilation));
    for (size_t offset = 0; offset < bytes; offset += ABREAST * VECTOR_BYTES) {
      const char *table = conv->table + offset / VECTOR_BYTES * pitch;
      v128_t sums[ABREAST];
      UNROLL for (size_t i = 0; i < ABREAST; i++) sums[i] = wasm_v128_load(table + i * pitch);
      for (int32_t y = 0; y < conv->y.size && first < end; y++) {
        const char *input = depthwise_row(conv, span, y);
        if (!input) continue;
        input += (size_t)(start + first * axis.dilation) * conv->input_stride + offset;
        const char *weights = table + (size_t)(TABLE_CELLS + y * axis.size + first) * VECTOR_BYTES;
        for (int32_t cell = first; cell < end; cell++, input += step, weights += VECTOR_BYTES)
          UNROLL for (size_t i = 0; i < ABREAST; i++) sums[i] =
              multiply_add(wasm_v128_load(input + i * VECTOR_BYTES),
                           wasm_v128_load(weights + i * pitch), sums[i]);
      }
      char *output = span->output + (size_t)x * conv->output_stride;
      UNROLL for (size_t i = 0, at = offset; i < ABREAST; i++, at += VECTOR_BYTES) if (at < bytes)
          store_up_to(output + at, clamp_floats(sums[i], low, high), bytes - at);
    }
  }
}

static void run(const Depthwise *conv, size_t begin, size_t end, void *scratch) {
  (void)scratch;
  Slider *slider = slider_for(conv);
  for (size_t item = begin; item < end; item++) {
    DepthwiseSpan span = depthwise_span(conv, item);
    if (slider)
      run_sliding(conv, &span, slider);
    else
      run_general(conv, &span);
    epilogue_activate(&conv->epilogue, span.output + (size_t)span.first * conv->output_stride,
                      conv->output_stride, (size_t)(span.end - span.first), conv->channels);
  }
}

static DepthwiseNeeds plan(Depthwise *conv) {
  enum { SWEEP_PIXELS = 40 };
  size_t width = (size_t)conv->x.output;
  size_t most = SWEEP_PIXELS * MIN((size_t)conv->x.dilation, SWEEP_PIXELS);
  conv->chunk_width = divide_up(width, divide_up(width, most));
  size_t vectors = divide_up(conv->channels, FLOAT_LANES);
  return (DepthwiseNeeds){
      .table_bytes =
          (uint64_t)round_up(vectors, 4) * (TABLE_CELLS + conv->weights.depth) * VECTOR_BYTES,
      .scratch_bytes = (uint64_t)conv->weights.depth * sizeof(float),
      .item_cycles = (double)(conv->chunk_width * vectors) * ((double)conv->weights.depth / 2 + 2)};
}

const DepthwiseKernel depthwise_floats = {plan, fill_table, run};
