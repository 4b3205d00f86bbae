// A dot instruction sums within a lane, so the rows under the window are first interleaved until
// each lane holds a column of one channel: four bytes, or two 16-bit numbers. What is left is a
// convolution along the row. The table is [8 channels][pass][layer of rows][cell of the row][8
// lanes].
#include "kernels/depthwise.h"

enum { BLOCK_CHANNELS = 16, COLUMN_BYTES = 4 * BLOCK_CHANNELS, TILE_PIXELS = 4, CHUNK_PIXELS = 64 };

static int32_t rows_per_layer(const Depthwise *conv) {
  return conv->scheme == DOT_WIDE ? 2 : 4;
}

static size_t layer_count(const Depthwise *conv) {
  return divide_up((size_t)conv->y.size, (size_t)rows_per_layer(conv));
}

// Less their zero point, weights need nine bits. With bytes, a second pass adds its share.
static size_t pass_count(const Depthwise *conv) {
  return conv->weights.zero_points && conv->scheme != DOT_WIDE ? 2 : 1;
}

static size_t taps_per_pass(const Depthwise *conv) {
  return layer_count(conv) * (size_t)conv->x.size;
}

static uint64_t column_count(const Depthwise *conv, size_t outputs) {
  return (uint64_t)(outputs - 1) * (size_t)conv->x.stride +
         (uint64_t)(conv->x.size - 1) * (size_t)conv->x.dilation + 1;
}

static void fill_table(const Depthwise *conv, void *scratch) {
  (void)scratch;
  const Panels *weights = &conv->weights;
  size_t width = (size_t)conv->x.size, per_layer = (size_t)rows_per_layer(conv);
  for (size_t channel = 0; channel < conv->channels; channel++)
    for (size_t cell = 0; cell < weights->depth; cell++) {
      size_t panel = channel / PANEL_COLUMNS, lane = channel % PANEL_COLUMNS, y = cell / width;
      int8_t weight = (int8_t)weights->data[panel * weights->panel_bytes +
                                            cell / 4 * PANEL_ROW_BYTES + lane * 4 + cell % 4];
      int zero_point = weights->zero_points ? weights->zero_points[channel] : 0;
      size_t tap =
          panel * pass_count(conv) * taps_per_pass(conv) + y / per_layer * width + cell % width;
      char *target = conv->table + tap * PANEL_ROW_BYTES + lane * 4;
      if (conv->scheme == DOT_WIDE)
        ((int16_t *)target)[y % 2] = (int16_t)(weight - zero_point);
      else
        target[y % 4] = weight;
      if (pass_count(conv) == 2)
        target[taps_per_pass(conv) * PANEL_ROW_BYTES + y % 4] = (char)-zero_point;
    }
}

ALWAYS_INLINE v128_t zip_low_bytes(v128_t a, v128_t b) {
  return wasm_i8x16_shuffle(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
}

ALWAYS_INLINE v128_t zip_high_bytes(v128_t a, v128_t b) {
  return wasm_i8x16_shuffle(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
}

// A row in the padding is a vector of zero points with a step of 0.
typedef struct Rows {
  const char *at[4];
  size_t steps[4];
} Rows;

ALWAYS_INLINE void interleave(const Rows *shared, int count, v128_t flip, size_t columns,
                              char *output) {
  Rows rows = *shared;
  for (; columns > 0; columns--, output += COLUMN_BYTES) {
    v128_t bytes[4];
    UNROLL for (int i = 0; i < count; i++) {
      bytes[i] = wasm_v128_xor(wasm_v128_load(rows.at[i]), flip);
      rows.at[i] += rows.steps[i];
    }
    v128_t pairs[2] = {zip_low_bytes(bytes[0], bytes[1]), zip_high_bytes(bytes[0], bytes[1])};
    EACH_HALF {
      v128_t first, second;
      if (count == 2) {
        first = wasm_u16x8_extend_low_u8x16(pairs[half]);
        second = wasm_u16x8_extend_high_u8x16(pairs[half]);
      } else {
        v128_t rest = half ? zip_high_bytes(bytes[2], bytes[count - 1])
                           : zip_low_bytes(bytes[2], bytes[count - 1]);
        first = wasm_i16x8_shuffle(pairs[half], rest, 0, 8, 1, 9, 2, 10, 3, 11);
        second = wasm_i16x8_shuffle(pairs[half], rest, 4, 12, 5, 13, 6, 14, 7, 15);
      }
      wasm_v128_store(output + half * 32, first);
      wasm_v128_store(output + half * 32 + VECTOR_BYTES, second);
    }
  }
}

static void interleave_columns(const Depthwise *conv, const Rows *rows, size_t columns,
                               char *output) {
  v128_t flip = wasm_i8x16_splat((int8_t)dot_flip(conv->scheme, conv->input_type == LW_INT8));
  if (!RELAXED_SIMD || conv->scheme == DOT_WIDE)
    interleave(rows, 2, flip, columns, output);
  else if (conv->y.size <= 3)
    interleave(rows, 3, flip, columns, output);
  else
    interleave(rows, 4, flip, columns, output);
}

// Interleaves sixteen channels of every column that the span reads.
static void stage_block(const Depthwise *conv, const DepthwiseSpan *span, size_t channel,
                        const char *zero_points, size_t columns, char *staged) {
  int32_t start = span->first * conv->x.stride - conv->x.pad;
  size_t before = MIN((size_t)MAX(-start, 0), columns);
  size_t inside = MIN((size_t)MAX(conv->x.input - MAX(start, 0), 0), columns - before);
  const Rows padding = {{zero_points, zero_points, zero_points, zero_points}};
  for (int32_t y = 0; y < conv->y.size;
       y += rows_per_layer(conv), staged += columns * COLUMN_BYTES) {
    Rows rows = padding;
    for (int32_t i = 0; i < rows_per_layer(conv) && inside; i++) {
      const char *row = depthwise_row(conv, span, y + i);
      if (!row) continue;
      rows.at[i] = row + (size_t)MAX(start, 0) * conv->input_stride + channel;
      rows.steps[i] = conv->input_stride;
    }
    interleave_columns(conv, &rows, inside, staged + before * COLUMN_BYTES);
    if (before) interleave_columns(conv, &padding, before, staged);
    if (before + inside < columns)
      interleave_columns(conv, &padding, columns - before - inside,
                         staged + (before + inside) * COLUMN_BYTES);
  }
}

// Eight channels of a span.
typedef struct Strip {
  const Finish *finish;
  const char *staged, *weights;
  const uint32_t *taps; // The byte offset of each in `staged`.
  size_t tap_count, pixel_step, pixels;
  char *output;
  size_t channel, channels;
} Strip;

ALWAYS_INLINE void add_dot(v128_t *sum, bool is_wide, v128_t weight, const char *input) {
  v128_t value = wasm_v128_load(input);
  *sum = is_wide ? dot_words_add(weight, value, *sum) : dot_bytes_add(weight, value, *sum);
  SETTLE(*sum);
}

ALWAYS_INLINE void convolve(const Strip *shared, bool is_wide, int rows) {
  const Strip strip = *shared;
  Finish finish = *strip.finish;
  finish.term_count = 0;
  finish.residual_columns = 0;
  finish.slopes = NULL;
  for (size_t next = 0; next < strip.pixels; next += (size_t)rows) {
    // The last tile overlaps the one before it.
    size_t pixel = MIN(next, strip.pixels - (size_t)rows);
    v128_t sums[TILE_PIXELS][2];
    EACH_HALF {
      v128_t offsets = wasm_v128_load(finish.offsets + strip.channel + half * 4);
      EACH_ROW sums[row][half] = offsets;
    }
    size_t tap = 0;
    do {
      const char *input = strip.staged + pixel * strip.pixel_step + strip.taps[tap];
      v128_t weight[2];
      EACH_HALF weight[half] =
          wasm_v128_load(strip.weights + tap * PANEL_ROW_BYTES + half * VECTOR_BYTES);
      EACH_ROW {
        EACH_HALF add_dot(&sums[row][half], is_wide, weight[half], input + half * VECTOR_BYTES);
        input += strip.pixel_step;
      }
    } while (++tap < strip.tap_count);
    TileRows at = {.output = strip.output + pixel * finish.output_stride};
    finish_integers(&finish, &at, rows, sums, strip.channel, 0, strip.channels);
  }
}

// The commonest case with nothing left to decide: three adjacent cells, and whole panels of bytes.
ALWAYS_INLINE void convolve_threes(const Strip *shared, bool is_wide) {
  const Strip strip = *shared;
  const int rows = TILE_PIXELS;
  const size_t output_stride = strip.finish->output_stride;
  const Finish *finish = strip.finish;
  for (size_t next = 0; next < strip.pixels; next += TILE_PIXELS) {
    size_t pixel = MIN(next, strip.pixels - TILE_PIXELS), tap = 0;
    v128_t sums[TILE_PIXELS][2];
    EACH_HALF {
      v128_t offsets = wasm_v128_load(finish->offsets + strip.channel + half * 4);
      EACH_ROW sums[row][half] = offsets;
    }
    do {
      const char *inputs[TILE_PIXELS], *weights = strip.weights + tap * PANEL_ROW_BYTES;
      EACH_ROW inputs[row] = row ? inputs[row - 1] + strip.pixel_step
                                 : strip.staged + pixel * strip.pixel_step + strip.taps[tap];
      EACH_ROW SETTLE(inputs[row]);
      SETTLE(weights);
      UNROLL for (int cell = 0; cell < 3; cell++) EACH_HALF {
        v128_t weight = wasm_v128_load(weights + cell * PANEL_ROW_BYTES + half * VECTOR_BYTES);
        EACH_ROW add_dot(&sums[row][half], is_wide, weight,
                         inputs[row] + cell * COLUMN_BYTES + half * VECTOR_BYTES);
      }
    } while ((tap += 3) < strip.tap_count);
    EACH_ROW EACH_HALF sums[row][half] = wasm_f32x4_convert_i32x4(sums[row][half]);
    scale_and_shift(finish, rows, sums, strip.channel);
    store_bytes(finish, rows, sums, strip.output + pixel * output_stride + strip.channel,
                output_stride);
  }
}

static void convolve_wide_threes(const Strip *strip) {
  convolve_threes(strip, true);
}

static void convolve_bytes_threes(const Strip *strip) {
  if (RELAXED_SIMD) convolve_threes(strip, false);
}

static void convolve_wide(const Strip *strip) {
  if (strip->pixels >= TILE_PIXELS)
    convolve(strip, true, TILE_PIXELS);
  else
    convolve(strip, true, 1);
}

static void convolve_bytes(const Strip *strip) {
  if (!RELAXED_SIMD) return;
  if (strip->pixels >= TILE_PIXELS)
    convolve(strip, false, TILE_PIXELS);
  else
    convolve(strip, false, 1);
}

static void run_span(const Depthwise *conv, const DepthwiseSpan *span, const Finish *finish,
                     const char *zero_points, uint32_t *taps) {
  size_t pixels = (size_t)(span->end - span->first), columns = (size_t)column_count(conv, pixels);
  Strip strip = {.finish = finish,
                 .weights = conv->table,
                 .taps = taps,
                 .pixel_step = (size_t)conv->x.stride * COLUMN_BYTES,
                 .pixels = pixels,
                 .output = span->output + (size_t)span->first * conv->output_stride,
                 .channels = conv->channels};
  for (size_t pass = 0; pass < pass_count(conv); pass++)
    for (size_t layer = 0; layer < layer_count(conv); layer++)
      for (size_t cell = 0; cell < (size_t)conv->x.size; cell++)
        taps[strip.tap_count++] =
            (uint32_t)((layer * columns + cell * (size_t)conv->x.dilation) * COLUMN_BYTES);
  char *staged = (char *)(taps + round_up(strip.tap_count, CACHE_LINE_BYTES / sizeof *taps));
  static void (*const routines[2][2])(const Strip *) = {{convolve_bytes, convolve_bytes_threes},
                                                        {convolve_wide, convolve_wide_threes}};
  bool is_threes = conv->x.size == 3 && conv->x.dilation == 1 && pixels >= TILE_PIXELS &&
                   type_is_8_bit_integer(finish->type);
  for (; strip.channel < conv->channels; strip.channel += PANEL_COLUMNS) {
    size_t within = strip.channel % BLOCK_CHANNELS;
    if (!within) stage_block(conv, span, strip.channel, zero_points, columns, staged);
    strip.staged = staged + within * 4;
    routines[conv->scheme == DOT_WIDE]
            [is_threes && strip.channel + PANEL_COLUMNS <= conv->channels](&strip);
    strip.weights += strip.tap_count * PANEL_ROW_BYTES;
  }
  epilogue_activate(&conv->epilogue, strip.output, conv->output_stride, pixels, conv->channels);
}

static size_t column_floats(const Depthwise *conv) {
  return round_up(conv->channels, BLOCK_CHANNELS) * COLUMN_ARRAYS;
}

static void run(const Depthwise *conv, size_t begin, size_t end, void *scratch) {
  const InputQuantization *quantization = &conv->quantization;
  Finish finish = {.output_stride = conv->output_stride};
  v128_t zero_points = wasm_i32x4_splat(0);
  size_t prepared = SIZE_MAX;
  for (size_t item = begin; item < end; item++) {
    DepthwiseSpan span = depthwise_span(conv, item);
    size_t sample = quantization->rows_per_sample ? span.image : 0;
    if (sample != prepared) {
      int32_t zero_point = input_zero_point(quantization, conv->input_type, sample);
      zero_points = wasm_i8x16_splat((int8_t)zero_point);
      IntegerSums sums = {&conv->weights, input_scale(quantization, sample),
                          zero_point + dot_shift(conv->scheme, conv->input_type == LW_INT8)};
      columns_prepare(&finish, &conv->epilogue, 0, conv->channels, &sums, scratch);
      prepared = sample;
    }
    run_span(conv, &span, &finish, (const char *)&zero_points,
             (uint32_t *)scratch + column_floats(conv));
  }
}

static DepthwiseNeeds plan(Depthwise *conv) {
  for (size_t i = 0; i < conv->channels && conv->weights.zero_points; i++)
    if (conv->weights.zero_points[i] == INT8_MIN) conv->scheme = DOT_WIDE;
  size_t width = (size_t)conv->x.output, taps = pass_count(conv) * taps_per_pass(conv);
  conv->chunk_width = round_up(divide_up(width, divide_up(width, CHUNK_PIXELS)), TILE_PIXELS);
  size_t panels = panel_count(conv->channels);
  return (DepthwiseNeeds){.table_bytes = (uint64_t)panels * taps * PANEL_ROW_BYTES,
                          .scratch_bytes = ((uint64_t)column_floats(conv) + taps + 16) * 4 +
                                           layer_count(conv) *
                                               column_count(conv, MIN(conv->chunk_width, width)) *
                                               COLUMN_BYTES,
                          .item_cycles = (double)(conv->chunk_width * panels) * ((double)taps + 4)};
}

const DepthwiseKernel depthwise_integers = {plan, fill_table, run};
