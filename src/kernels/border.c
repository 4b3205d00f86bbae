#include "kernels/border.h"

#include "base/sizes.h"
#include "kernels/bytes.h"

void border_rows(const Border *border, char *output, const char *input, const uint8_t *fills,
                 size_t fill_step, size_t begin, size_t end) {
  const size_t *inner = border->inner, *outer = border->outer, *before = border->before;
  size_t pixel = border->pixel_bytes, stride = border->pixel_stride;
  size_t left = MIN(before[2], outer[2]), width = MIN(inner[2], outer[2] - left);
  for (size_t row = begin; row < end; row++) {
    size_t image = row / outer[1] / outer[0];
    size_t z = row / outer[1] % outer[0] - before[0], y = row % outer[1] - before[1];
    v128_t fill = wasm_v128_load8_splat(fills + image * fill_step);
    char *to = output + row * outer[2] * pixel;
    if (z >= inner[0] || y >= inner[1]) {
      fill_run(to, fill, outer[2] * pixel);
      continue;
    }
    const char *from = input + ((image * inner[0] + z) * inner[1] + y) * inner[2] * stride;
    fill_run(to, fill, left * pixel);
    to += left * pixel;
    if (stride == pixel)
      copy_run(to, from, width * pixel);
    else
      for (size_t x = 0; x < width; x++) copy_run(to + x * pixel, from + x * stride, pixel);
    fill_run(to + width * pixel, fill, (outer[2] - left - width) * pixel);
  }
}
