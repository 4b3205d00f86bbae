#include "kernels/overlap_add.h"

#include "base/sizes.h"
#include "kernels/bytes.h"

ALWAYS_INLINE void add_run(float *to, const float *from, size_t count) {
  for (; count >= FLOAT_LANES; count -= FLOAT_LANES, to += FLOAT_LANES, from += FLOAT_LANES)
    wasm_v128_store(to, wasm_f32x4_add(wasm_v128_load(to), wasm_v128_load(from)));
  for (; count > 0; count--) *to++ += *from++;
}

// The input position whose window has this cell at this output position, or -1.
static int64_t source_of(const OverlapAxis *axis, size_t position, int32_t cell) {
  int64_t start = (int64_t)position + axis->crop - (int64_t)cell * axis->dilation;
  bool exists = start >= 0 && start % axis->stride == 0 && start / axis->stride < axis->input;
  return exists ? start / axis->stride : -1;
}

// Adds one row of the windows of one row of pixels to output pixels `first` to `end - 1`.
static void add_row(const Overlap *overlap, float *output, const float *windows, size_t cells,
                    int64_t first, int64_t end) {
  const OverlapAxis axis = overlap->axes[2];
  size_t channels = overlap->group_channels, groups = overlap->groups;
  int64_t reach = (int64_t)(axis.size - 1) * axis.dilation;
  int64_t x = MAX(0, (first + axis.crop - reach + axis.stride - 1) / axis.stride);
  for (int64_t start = x * axis.stride - axis.crop; x < axis.input && start < end;
       x++, start += axis.stride) {
    const float *pixel = windows + (size_t)x * groups * cells * channels;
    if (groups == 1 && axis.dilation == 1) {
      int64_t from = MAX(start, first), to = MIN(start + axis.size, end);
      add_run(output + (size_t)from * channels, pixel + (size_t)(from - start) * channels,
              (size_t)MAX(to - from, 0) * channels);
      continue;
    }
    for (int32_t cell = 0; cell < axis.size; cell++) {
      int64_t position = start + (int64_t)cell * axis.dilation;
      for (size_t group = 0; group < groups && position >= first && position < end; group++)
        add_run(output + ((size_t)position * groups + group) * channels,
                pixel + (group * cells + (size_t)cell) * channels, channels);
    }
  }
}

static void start_pixels(float *output, const float *bias, size_t pixels, size_t channels) {
  size_t bytes = channels * sizeof(float);
  if (!bias || channels == 1)
    fill_run((char *)output, wasm_f32x4_splat(bias ? *bias : 0), pixels * bytes);
  else
    for (size_t i = 0; i < pixels; i++)
      copy_run((char *)output + i * bytes, (const char *)bias, bytes);
}

void overlap_add(const Overlap *overlap, float *output, const float *windows, const float *bias,
                 size_t begin, size_t end) {
  const OverlapAxis *z = &overlap->axes[0], *y = &overlap->axes[1], *x = &overlap->axes[2];
  size_t channels = overlap->groups * overlap->group_channels, width = (size_t)x->output;
  size_t cells = (size_t)z->size * (size_t)y->size * (size_t)x->size;
  size_t chunks = divide_up(width, overlap->chunk_width);
  for (size_t item = begin; item < end; item++) {
    size_t row = item / chunks, plane = row / (size_t)y->output, image = plane / (size_t)z->output;
    size_t first = item % chunks * overlap->chunk_width;
    size_t last = MIN(first + overlap->chunk_width, width);
    float *target = output + row * width * channels;
    start_pixels(target + first * channels, bias, last - first, channels);
    for (int32_t cell_z = 0; cell_z < z->size; cell_z++) {
      int64_t from_z = source_of(z, plane % (size_t)z->output, cell_z);
      for (int32_t cell_y = 0; cell_y < y->size && from_z >= 0; cell_y++) {
        int64_t from_y = source_of(y, row % (size_t)y->output, cell_y);
        if (from_y < 0) continue;
        size_t from_row =
            (image * (size_t)z->input + (size_t)from_z) * (size_t)y->input + (size_t)from_y;
        size_t cell = (size_t)((cell_z * y->size + cell_y) * x->size);
        add_row(overlap, target,
                windows + from_row * (size_t)x->input * cells * channels +
                    cell * overlap->group_channels,
                cells, (int64_t)first, (int64_t)last);
      }
    }
  }
}
