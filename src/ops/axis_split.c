#include "ops/axis_split.h"

enum { BAND_COLUMNS = 128, SEGMENT_ELEMENTS = 8192 };

AxisSplit split_at_axes(const Shape *shape, int first_axis, int last_axis) {
  size_t length = shape_product(shape, first_axis, last_axis + 1);
  size_t inner = shape_product(shape, last_axis + 1, shape->rank);
  return (AxisSplit){shape_product(shape, 0, first_axis), length, inner, length, 1,
                     divide_up(inner, BAND_COLUMNS)};
}

static size_t band_columns(const AxisSplit *split) {
  return MIN(split->inner, (size_t)BAND_COLUMNS);
}

void split_into_segments(AxisSplit *split, size_t limit) {
  split->segment_length = MIN(limit, SEGMENT_ELEMENTS / band_columns(split));
  split->segments = MAX(divide_up(split->length, split->segment_length), 1);
}

Piece split_piece(const AxisSplit *split, size_t item) {
  size_t column = item % split->bands * BAND_COLUMNS, slab = item / split->bands;
  size_t row = slab % split->segments * split->segment_length, outer = slab / split->segments;
  return (Piece){MIN(split->segment_length, split->length - row),
                 MIN((size_t)BAND_COLUMNS, split->inner - column),
                 (outer * split->length + row) * split->inner + column,
                 slab * split->inner + column};
}

void split_add_stage(Step *step, const AxisSplit *split, StageFunction *run,
                     double element_cycles) {
  size_t elements = MIN(split->segment_length, split->length) * band_columns(split);
  step_add_stage(step, run, split->outer * split->segments * split->bands,
                 20 + element_cycles * (double)elements);
}
