// Exports for imageToTensor(), which sets both axes and each channel, and then converts.
#include "kernels/image.h"

#include <math.h>

#include "base/sizes.h"
#include "boundary.h"
#include "kernels/convert.h"
#include "kernels/simd.h"
#include "workspace.h"

// The picture between `from` and `to` becomes `length` pixels of the tensor, after `margin`.
typedef struct ImageAxis {
  int32_t picture_length;
  double from, to;
  int32_t tensor_length, margin, length;
} ImageAxis;

typedef struct ImageJob {
  const uint8_t *pixels;
  void *output;
  Type type;
} ImageJob;

static ImageAxis horizontal, vertical;
static PixelFormat format;

static double triangle(int32_t pixel, double centre, double radius) {
  return fmax(0, 1 - fabs(pixel + 0.5 - centre) / radius);
}

static FilterSpan *plan_filter(Arena *scratch, const ImageAxis *axis) {
  const double step = (axis->to - axis->from) / axis->length, radius = fmax(step, 1);
  const size_t most_weights = (size_t)(2 * radius) + 3;
  FilterSpan *spans = arena_array(scratch, FilterSpan, (size_t)axis->length);
  int16_t *weights = arena_allocate(scratch, (size_t)axis->length, most_weights * sizeof *weights);

  for (int32_t i = 0; i < axis->length; i++, weights += most_weights) {
    const double centre = axis->from + (i + 0.5) * step;
    const int32_t first = (int32_t)fmax(0, centre - radius + 0.5);
    const int32_t end = (int32_t)fmin(axis->picture_length, centre + radius + 0.5);
    double total = 0;
    for (int32_t pixel = first; pixel < end; pixel++) total += triangle(pixel, centre, radius);

    // Rounding the running sum, not each weight, keeps the whole exact, and so a flat area flat.
    double sum = 0;
    for (int32_t pixel = first, given = 0; pixel < end; pixel++) {
      sum += triangle(pixel, centre, radius);
      weights[pixel - first] = (int16_t)(rint(sum / total * FILTER_UNIT) - given);
      given += weights[pixel - first];
    }
    spans[i] = (FilterSpan){first, end - first, weights};
  }
  return spans;
}

static float *allocate_row(Arena *scratch, size_t width) {
  return arena_allocate(scratch, round_up(width, FLOAT_LANES), RGBA * sizeof(float));
}

static void store_elements(size_t count, Type type, void *output, const float *values) {
  if (type_is_float(type))
    convert_elements(count, type, output, LW_FLOAT32, values);
  else
    quantize_elements(count, type, output, values, 1, 0, false);
}

// A row at a time, so that everything between the picture and the tensor stays in cache.
static void convert_rows(Arena *scratch, void *argument) {
  const ImageJob *job = argument;
  const FilterSpan *rows = plan_filter(scratch, &vertical);
  const FilterSpan *columns = plan_filter(scratch, &horizontal);
  const FilterSpan last = columns[horizontal.length - 1];
  const size_t left = (size_t)columns[0].first, used = (size_t)(last.first + last.count) - left;
  const size_t picture_width = (size_t)horizontal.picture_length;
  const size_t width = (size_t)horizontal.tensor_length, height = (size_t)vertical.tensor_length;

  float *blended = allocate_row(scratch, picture_width + FLOAT_LANES);
  float *resized = allocate_row(scratch, width), *black = allocate_row(scratch, width);
  float *values = allocate_row(scratch, width);
  const size_t planes = format.plane_stride ? (size_t)format.channels : 1;
  const size_t count = width * (size_t)format.channels / planes;

  for (int32_t y = 0; y < vertical.tensor_length; y++) {
    const int32_t row = y - vertical.margin;
    const bool is_margin = row < 0 || row >= vertical.length;
    if (!is_margin) {
      blend_image_rows(used, blended + left * RGBA, job->pixels + left * RGBA, picture_width * RGBA,
                       rows[row]);
      blend_image_columns((size_t)horizontal.length, resized + horizontal.margin * RGBA, blended,
                          columns);
    }
    store_image_row(width, values, is_margin ? black : resized, &format);
    for (size_t plane = 0; plane < planes; plane++) {
      const size_t offset = (plane * height + (size_t)y) * count * type_size(job->type);
      store_elements(count, job->type, (char *)job->output + offset, values + plane * count);
    }
  }
}

EXPORT(setImageAxis)
void set_image_axis(bool is_vertical, int32_t picture_length, double from, double to,
                    int32_t tensor_length, int32_t margin, int32_t length) {
  ImageAxis *axis = is_vertical ? &vertical : &horizontal;
  *axis = (ImageAxis){picture_length, from, to, tensor_length, margin, length};
}

EXPORT(setImageChannel) void set_image_channel(int32_t channel, float scale, float bias) {
  format.scale[channel] = scale;
  format.bias[channel] = bias;
}

// `type` is a float type, or an integer type of 8 or 16 bits.
EXPORT(convertImage)
bool convert_image(void *output, Type type, const uint8_t *pixels, int32_t channels, bool planar,
                   bool blue_first) {
  format.channels = channels;
  format.blue_first = blue_first;
  format.plane_stride = planar ? (size_t)horizontal.tensor_length : 0;
  return with_scratch(convert_rows, &(ImageJob){pixels, output, type});
}
