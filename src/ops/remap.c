#include "ops/remap.h"

#include "kernels/gather.h"
#include "ops/moves.h"

// An item is one line of the output along `axis`. What follows that axis moves as whole units.
typedef struct Remap {
  const int32_t *tables[MAX_RANK];
  const Tensor *outside;
  Region from, to;
  int axis;
  Units units;
  size_t run_begin, run_end; // A stretch of the line that is one copy.
} Remap;

static void fill_outside(const Remap *remap, char *unit) {
  size_t size = type_size(remap->outside->type);
  for (size_t at = 0; at < remap->units.bytes; at += size)
    copy_bytes(unit + at, remap->outside->data, size);
}

// `from` is NULL if the whole line is outside.
static void remap_line(const Remap *remap, char *to, const char *from, size_t length) {
  const Units *units = &remap->units;
  const int32_t *table = remap->tables[remap->axis];
  if (remap->outside) {
    for (size_t i = 0; i < length; i++, to += units->to_stride) {
      if (from && table[i] != REMAP_OUTSIDE)
        gather_units(units, 1, to, from, &table[i]);
      else
        fill_outside(remap, to);
    }
    return;
  }
  size_t begin = remap->run_begin, end = remap->run_end;
  gather_units(units, begin, to, from, table);
  copy_bytes(to + begin * units->bytes, from + (size_t)table[begin] * units->bytes,
             (end - begin) * units->bytes);
  gather_units(units, length - end, to + end * units->to_stride, from, table + end);
}

static void run(const Work *work, size_t begin, size_t end) {
  const Remap *remap = work->state;
  const int32_t *dims = remap->to.tensor->shape.dims;
  size_t length = (size_t)dims[remap->axis], line_bytes = length * remap->units.to_stride;
  bool is_dense = remap->units.to_stride == remap->units.bytes;
  const char *previous_from = NULL, *previous_to = NULL;

  for (size_t line = begin; line < end; line++) {
    char *to = remap->to.tensor->data;
    const char *from = remap->from.tensor->data;
    size_t rest = line;
    for (int axis = remap->axis - 1; axis >= 0; rest /= (size_t)dims[axis--]) {
      ptrdiff_t index = (ptrdiff_t)(rest % (size_t)dims[axis]);
      to += index * remap->to.strides[axis];
      if (remap->tables[axis]) index = remap->tables[axis][index];
      from = from && index != REMAP_OUTSIDE ? from + index * remap->from.strides[axis] : NULL;
    }
    // Upsampling repeats lines, and copying one is faster than gathering it again.
    if (from && from == previous_from && is_dense)
      copy_bytes(to, previous_to, line_bytes);
    else
      remap_line(remap, to, from, length);
    previous_from = from;
    previous_to = to;
  }
}

static void find_longest_run(Remap *remap, size_t length) {
  const int32_t *table = remap->tables[remap->axis];
  for (size_t begin = 0, end = 1; end <= length; end++) {
    if (end - begin > remap->run_end - remap->run_begin) {
      remap->run_begin = begin;
      remap->run_end = end;
    }
    if (end < length && table[end] != table[end - 1] + 1) begin = end;
  }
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
  size_t length = (size_t)shape->dims[axis];
  if (!tables[axis]) {
    int32_t *identity = arena_array(step->arena, int32_t, length);
    for (size_t i = 0; i < length; i++) identity[i] = (int32_t)i;
    remap->tables[axis] = identity;
  }

  size_t bytes = shape_product(shape, axis + 1, shape->rank) * type_size(output->type);
  Units *units = &remap->units;
  *units = (Units){bytes, (size_t)remap->to.strides[axis], (size_t)remap->from.strides[axis]};
  if (units->to_stride == bytes && units->from_stride == bytes) find_longest_run(remap, length);
  step_add_stage(step, run, shape_product(shape, 0, axis), (double)(length * (2 + bytes / 8)));
}
