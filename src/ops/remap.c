#include "ops/remap.h"

#include "kernels/gather.h"
#include "ops/moves.h"

// An item is one line of the output along `axis`. What follows that axis moves as whole units, and
// the lines along the axis before it make a plane.
typedef struct Remap {
  const int32_t *tables[MAX_RANK];
  const Tensor *outside;
  Region from, to;
  int axis;
  Lines lines;
  size_t plane_lines;
  const int32_t *line_positions;
} Remap;

// The slow way, for tables with REMAP_OUTSIDE. `plane` is NULL if all of it is outside.
static void crop_line(const Remap *remap, char *to, const char *plane, int32_t line) {
  const Lines *lines = &remap->lines;
  size_t size = type_size(remap->outside->type);
  for (size_t i = 0; i < lines->length; i++, to += lines->units.to_stride) {
    if (plane && line != REMAP_OUTSIDE && lines->positions[i] != REMAP_OUTSIDE)
      gather_units(&lines->units, 1, to, plane + (size_t)line * lines->from_stride,
                   &lines->positions[i]);
    else
      for (size_t at = 0; at < lines->units.bytes; at += size)
        copy_bytes(to + at, remap->outside->data, size);
  }
}

static void run(const Work *work, size_t begin, size_t end) {
  const Remap *remap = work->state;
  const int32_t *dims = remap->to.tensor->shape.dims;
  for (size_t count; begin < end; begin += count) {
    size_t line = begin % remap->plane_lines, rest = begin / remap->plane_lines;
    char *to = (char *)remap->to.tensor->data + line * remap->lines.to_stride;
    const char *plane = remap->from.tensor->data;
    for (int axis = remap->axis - 2; axis >= 0; rest /= (size_t)dims[axis--]) {
      ptrdiff_t index = (ptrdiff_t)(rest % (size_t)dims[axis]);
      to += index * remap->to.strides[axis];
      if (remap->tables[axis]) index = remap->tables[axis][index];
      plane = plane && index != REMAP_OUTSIDE ? plane + index * remap->from.strides[axis] : NULL;
    }
    count = remap->outside ? 1 : MIN(end - begin, remap->plane_lines - line);
    if (remap->outside)
      crop_line(remap, to, plane, remap->line_positions[line]);
    else
      gather_lines(&remap->lines, count, to, plane, remap->line_positions + line);
  }
}

static void find_longest_run(Lines *lines) {
  for (size_t begin = 0, end = 1; end <= lines->length; end++) {
    if (end - begin > lines->run_end - lines->run_begin) {
      lines->run_begin = begin;
      lines->run_end = end;
    }
    if (end < lines->length && lines->positions[end] != lines->positions[end - 1] + 1) begin = end;
  }
}

static const int32_t *table_or_identity(Arena *arena, const int32_t *table, size_t length) {
  if (table) return table;
  int32_t *identity = arena_array(arena, int32_t, length);
  for (size_t i = 0; i < length; i++) identity[i] = (int32_t)i;
  return identity;
}

void prepare_remap(Step *step, const int32_t *const tables[MAX_RANK], const Tensor *outside) {
  const Tensor *input = step->node->inputs[0], *output = step->node->outputs[0];
  const Shape *shape = &output->shape;
  Remap *remap = step_state(step, Remap);
  remap->outside = outside;
  remap->from = region_of(input);
  remap->to = region_of(output);

  // A unit has no gaps, so with strided rows it is at most one row.
  int axis = tensor_is_dense(input) && tensor_is_dense(output) ? 0 : MAX(shape->rank - 2, 0);
  for (int i = 0; i < shape->rank; i++) {
    remap->tables[i] = tables[i];
    if (tables[i]) axis = MAX(axis, i);
  }
  remap->axis = axis;
  remap->plane_lines = axis ? (size_t)shape->dims[axis - 1] : 1;
  remap->line_positions =
      table_or_identity(step->arena, axis ? tables[axis - 1] : NULL, remap->plane_lines);

  size_t length = (size_t)shape->dims[axis];
  size_t bytes = shape_product(shape, axis + 1, shape->rank) * type_size(output->type);
  Lines *lines = &remap->lines;
  *lines = (Lines){
      .units = {bytes, (size_t)remap->to.strides[axis], (size_t)remap->from.strides[axis]},
      .positions = table_or_identity(step->arena, tables[axis], length),
      .length = length,
      .to_stride = axis ? (size_t)remap->to.strides[axis - 1] : 0,
      .from_stride = axis ? (size_t)remap->from.strides[axis - 1] : 0,
  };
  if (lines->units.to_stride == bytes && lines->units.from_stride == bytes) find_longest_run(lines);
  step_add_stage(step, run, shape_product(shape, 0, axis), (double)(length * (2 + bytes / 8)));
}
