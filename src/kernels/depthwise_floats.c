// For each four channels the table has the bias, the clamp, and then a vector for each cell.
#include "kernels/depthwise.h"

enum { TABLE_BIAS, TABLE_LOW, TABLE_HIGH, TABLE_CELLS };
enum { MOST_SLIDING_SIZE = 7 };

static size_t table_pitch(const Depthwise *conv) {
  return (TABLE_CELLS + conv->weights.depth) * VECTOR_BYTES;
}

static int32_t divide_up_from_zero(int32_t value, int32_t divisor) {
  return value > 0 ? (value - 1) / divisor + 1 : 0;
}

// The last block of four channels overlaps the one before it, so that it can be stored whole.
static size_t block_start(size_t channel, size_t channels) {
  return MIN(channel, MAX(channels, FLOAT_LANES) - FLOAT_LANES);
}

static float value_for(PerColumn source, size_t channel, float absent) {
  return source.values ? source.values[source.varies ? channel : 0] : absent;
}

static void fill_table(const Depthwise *conv, void *scratch) {
  const Epilogue *epilogue = &conv->epilogue;
  float *cells = scratch;
  for (size_t i = 0; i < round_up(conv->channels, FLOAT_LANES); i++) {
    size_t channel = MIN(block_start(i / 4 * 4, conv->channels) + i % 4, conv->channels - 1);
    float *lane = (float *)(conv->table + i / 4 * table_pitch(conv)) + i % 4;
    lane[TABLE_LOW * 4] = epilogue->low;
    lane[TABLE_HIGH * 4] = epilogue->high;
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

// The window slides along the row with a sum in a register for each output that it touches, so each
// input is loaded once.
typedef struct Slide {
  v128_t sums[MOST_SLIDING_SIZE];
  v128_t held[9]; // A 3x3 window's weights fit in registers too.
  const char *rows[MOST_SLIDING_SIZE];
  const char *table;
  size_t at, step;
} Slide;

// Takes in one output's worth of columns, from input `next` on, and returns that output.
ALWAYS_INLINE v128_t advance(Slide *slide, int size, int stride, const Sweep *edges, int32_t next) {
  const int open = (size + stride - 1) / stride;
  SETTLE(slide->table);
  UNROLL for (int phase = 0; phase < stride; phase++, slide->at += slide->step) {
    if (edges && (next + phase < edges->first_input || next + phase >= edges->end_input)) continue;
    UNROLL for (int y = 0; y < size; y++) {
      v128_t value = wasm_v128_load(offset_pointer(slide->rows[y], slide->at));
      UNROLL for (int i = 0; i < open; i++) {
        int x = size - stride + phase - i * stride, cell = y * size + x;
        if (x < 0) continue;
        v128_t weight = size == 3
                            ? slide->held[cell]
                            : wasm_v128_load(slide->table + (TABLE_CELLS + cell) * VECTOR_BYTES);
        slide->sums[i] = multiply_add(value, weight, slide->sums[i]);
        SETTLE(slide->sums[i]);
      }
    }
  }
  v128_t result = slide->sums[0];
  UNROLL for (int i = 1; i < open; i++) slide->sums[i - 1] = slide->sums[i];
  slide->sums[open - 1] = wasm_v128_load(slide->table + TABLE_BIAS);
  return clamp_floats(result, wasm_v128_load(slide->table + TABLE_LOW * VECTOR_BYTES),
                      wasm_v128_load(slide->table + TABLE_HIGH * VECTOR_BYTES));
}

ALWAYS_INLINE void slide_along(const Depthwise *conv, const Sweep *shared, int size, int stride) {
  const Sweep sweep = *shared;
  const int open = (size + stride - 1) / stride, lead = size - stride;
  // Between these outputs, no new column is padding.
  const int32_t inner_begin = divide_up_from_zero(sweep.first_input - lead, stride);
  const int32_t inner_end = MIN(sweep.outputs, MAX(sweep.end_input - lead, 0) / stride);
  Slide slide = {.table = conv->table, .step = sweep.input_step};
  UNROLL for (int y = 0; y < size; y++) slide.rows[y] = sweep.rows[y];
  for (size_t channel = 0, channels = conv->channels; channel < channels; channel += FLOAT_LANES) {
    size_t offset = block_start(channel, channels) * sizeof(float);
    if (size == 3)
      UNROLL for (int cell = 0; cell < 9; cell++) slide.held[cell] =
          wasm_v128_load(slide.table + (TABLE_CELLS + cell) * VECTOR_BYTES);
    UNROLL for (int i = 0; i < open; i++) slide.sums[i] = wasm_v128_load(slide.table + TABLE_BIAS);
    slide.at = offset + (size_t)(lead - (open - 1) * stride) * slide.step;
    char *output = sweep.output + offset;
    for (int32_t x = 1 - open; x < sweep.outputs;) {
      if (x == inner_begin && x < inner_end) {
        char *end = output + (size_t)(inner_end - x) * sweep.output_step;
        do wasm_v128_store(output, advance(&slide, size, stride, NULL, 0));
        while ((output += sweep.output_step) != end);
        x = inner_end;
        continue;
      }
      v128_t result = advance(&slide, size, stride, &sweep, x * stride + lead);
      if (x++ < 0) continue;
      wasm_v128_store(output, result);
      output += sweep.output_step;
    }
    slide.table += (TABLE_CELLS + size * size) * VECTOR_BYTES;
  }
}

typedef void Slider(const Depthwise *conv, const Sweep *sweep);

#define DEFINE_SLIDER(size, stride)                                                                \
  static void slide_##size##_by_##stride(const Depthwise *conv, const Sweep *sweep) {              \
    slide_along(conv, sweep, size, stride);                                                        \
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
  bool slides = conv->channels >= FLOAT_LANES && x->size == conv->y.size &&
                x->size <= MOST_SLIDING_SIZE &&
                (x->stride == 1 || (x->stride == 2 && x->dilation == 1));
  return slides ? sliders[x->size][x->stride - 1] : NULL;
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
      size_t starts[ABREAST];
      UNROLL for (size_t i = 0; i < ABREAST; i++) {
        sums[i] = wasm_v128_load(table + i * pitch);
        starts[i] =
            block_start(offset / sizeof(float) + i * FLOAT_LANES, conv->channels) * sizeof(float);
      }
      for (int32_t y = 0; y < conv->y.size && first < end; y++) {
        const char *input = depthwise_row(conv, span, y);
        if (!input) continue;
        input += (size_t)(start + first * axis.dilation) * conv->input_stride;
        const char *weights = table + (size_t)(TABLE_CELLS + y * axis.size + first) * VECTOR_BYTES;
        for (int32_t cell = first; cell < end; cell++, input += step, weights += VECTOR_BYTES)
          UNROLL for (size_t i = 0; i < ABREAST; i++) sums[i] = multiply_add(
              wasm_v128_load(input + starts[i]), wasm_v128_load(weights + i * pitch), sums[i]);
      }
      char *output = span->output + (size_t)x * conv->output_stride;
      UNROLL for (size_t i = 0; i < ABREAST; i++) if (offset + i * VECTOR_BYTES < bytes)
          store_up_to(output + starts[i], clamp_floats(sums[i], low, high), bytes);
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
