#include "ops/weights.h"

#include <string.h>

#include "graph/constant.h"
#include "kernels/pairs.h"

enum { READ_BYTES = 16 << 10, PACKING_CYCLES_PER_ELEMENT = 3 };

// Narrow weights get a wider form, for speed, only while the model stays under this size.
enum { MOST_WIDENED_MODEL_BYTES = 20 << 20 };

typedef struct DerivedWeights {
  int kind;
  void *data;
  struct DerivedWeights *next;
} DerivedWeights;

WeightLayout matrix_layout(const Shape *shape, bool columns_first) {
  return (WeightLayout){{[2] = {shape->dims[0], columns_first, !columns_first},
                         [3] = {shape->dims[1], !columns_first, columns_first}}};
}

static bool is_unsigned(Type type) {
  return type == LW_UINT8 || type == LW_UINT4;
}

static Weights *create(Arena *arena, const WeightSource *source) {
  Type type = source->values->type;
  Panels panels = {.type = type_is_float(type)   ? type
                           : type_is_4_bit(type) ? LW_INT4
                                                 : LW_INT8,
                   .columns = 1,
                   .depth = 1};
  for (int i = 0; i < WEIGHT_AXES; i++) {
    const struct WeightAxis *axis = &source->layout.axes[i];
    panels.columns += (size_t)MAX(axis->length - 1, 0) * (size_t)axis->column_step;
    panels.depth += (size_t)MAX(axis->length - 1, 0) * (size_t)axis->row_step;
  }
  size_t row_bytes = type_is_half(type) ? PANEL_ROW_BYTES / 2 : PANEL_ROW_BYTES;
  size_t count = panel_count(panels.columns);
  panels.panel_bytes =
      checked_multiply(divide_up(panels.depth, rows_per_lane(panels.type)), row_bytes);
  panels.data = arena_allocate(arena, count, panels.panel_bytes);
  if (!type_is_float(type)) {
    panels.block_depth = source->block_size ? (size_t)source->block_size : panels.depth;
    panels.block_count = divide_up(panels.depth, panels.block_depth);
    size_t entries = count * PANEL_COLUMNS * panels.block_count;
    panels.scales = arena_array(arena, float, entries);
    if (source->zero_point || is_unsigned(type))
      panels.zero_points = arena_array(arena, int8_t, entries);
    if (panels.type == LW_INT8 && panels.block_count == 1)
      panels.sums = arena_array(arena, int32_t, entries);
  }
  Weights *weights = arena_new(arena, Weights);
  weights->panels = panels;
  weights->layout = source->layout;
  return weights;
}

static MatrixStep position_of(const WeightLayout *layout, size_t element) {
  MatrixStep position = {0};
  for (int i = WEIGHT_AXES - 1; i >= 0 && layout->axes[i].length; i--) {
    const struct WeightAxis *axis = &layout->axes[i];
    size_t index = element % (size_t)axis->length;
    element /= (size_t)axis->length;
    position.column += index * (size_t)axis->column_step;
    position.row += index * (size_t)axis->row_step;
  }
  return position;
}

static void fill_values(const Weights *weights, const Tensor *values) {
  _Alignas(16) char piece[READ_BYTES];
  const struct WeightAxis *line = &weights->layout.axes[WEIGHT_AXES - 1];
  MatrixStep step = {(size_t)line->column_step, (size_t)line->row_step};
  size_t bits = type_is_4_bit(values->type) ? 4 : 8 * type_size(values->type);
  size_t total = tensor_bytes(values), element = 0;
  for (size_t offset = 0; offset < total; offset += READ_BYTES) {
    size_t bytes = MIN(READ_BYTES, total - offset), count = bytes * 8 / bits;
    constant_read(values, offset, piece, bytes);
    for (size_t done = 0, length; done < count; done += length, element += length) {
      length = MIN(count - done, (size_t)line->length - element % (size_t)line->length);
      panels_store_line(&weights->panels, piece + done * bits / 8, is_unsigned(values->type),
                        length, position_of(&weights->layout, element), step);
    }
  }
}

// Returns whether any zero point is not zero.
static bool fill_quantization(const Panels *panels, const WeightSource *source) {
  const Tensor *scale = source->scale, *zero_point = source->zero_point;
  size_t scale_count = scale ? tensor_count(scale) : 1;
  size_t zero_point_count = zero_point ? tensor_count(zero_point) : 1;
  int shift = !is_unsigned(source->values->type) ? 0 : panels->type == LW_INT4 ? 8 : 128;
  bool columns_first = source->layout.axes[WEIGHT_AXES - 1].row_step, has_zero_points = false;
  for (size_t column = 0; column < panels->columns; column++)
    for (size_t block = 0; block < panels->block_count; block++) {
      size_t from =
          columns_first ? column * panels->block_count + block : block * panels->columns + column;
      size_t to = (column / PANEL_COLUMNS * panels->block_count + block) * PANEL_COLUMNS +
                  column % PANEL_COLUMNS;
      panels->scales[to] = scale ? ((const float *)scale->data)[from % scale_count] : 1;
      if (!panels->zero_points) continue;
      int64_t stored =
          zero_point ? integer_at(zero_point->type, zero_point->data, from % zero_point_count) : 0;
      panels->zero_points[to] = (int8_t)(stored - shift);
      has_zero_points |= stored != shift;
    }
  return has_zero_points;
}

static bool fill(const Weights *weights, const WeightSource *source) {
  const Panels *panels = &weights->panels;
  fill_values(weights, source->values);
  bool has_zero_points = panels->scales && fill_quantization(panels, source);
  if (panels->sums) panels_compute_sums(panels);
  return has_zero_points;
}

static void balance(Arena *arena, Panels *panels) {
  size_t floats = pairs_table_size(panels);
  if (!floats) return;
  float *table = arena_array(arena, float, floats);
  if (!pairs_balance(panels, table)) arena_release(arena, table, floats * sizeof *table);
}

static Weights *pack_constant(Arena *arena, const WeightSource *source) {
  constant_check_extent(source->values);
  Weights *weights = create(arena, source);
  Panels *panels = &weights->panels;
  weights->arena = arena;
  bool has_zero_points = fill(weights, source);
  if (panels->type == LW_FLOAT16) panels_raise(panels);
  balance(arena, panels);
  if (!has_zero_points && panels->zero_points) {
    arena_release(arena, panels->zero_points,
                  round_up(panels->columns, PANEL_COLUMNS) * panels->block_count);
    panels->zero_points = NULL;
  }
  return weights;
}

static const Storage *storage_of(const Tensor *tensor) {
  return tensor ? tensor->storage : NULL;
}

static Weights *share(Arena *model_arena, const WeightSource *source) {
  Storage *storage = source->values->storage;
  const Storage *scale = storage_of(source->scale), *zero_point = storage_of(source->zero_point);
  for (Weights *form = storage->packed; form; form = form->next)
    if (form->scale == scale && form->zero_point == zero_point &&
        (!source->block_size || form->panels.block_depth == (size_t)source->block_size) &&
        memcmp(&form->layout, &source->layout, sizeof form->layout) == 0)
      return form;
  Weights *weights = pack_constant(model_arena, source);
  weights->scale = scale;
  weights->zero_point = zero_point;
  weights->next = storage->packed;
  return storage->packed = weights;
}

Weights *weights_pack(Graph *graph, const WeightSource *source) {
  if (source->scale) constant_load(graph, source->scale);
  if (source->zero_point) constant_load(graph, source->zero_point);
  return share(graph->arena, source);
}

void weights_release_source(Graph *graph, const WeightSource *source) {
  Tensor *parts[] = {source->values, source->scale, source->zero_point};
  for (size_t i = 0; i < COUNT_OF(parts); i++)
    if (parts[i] && parts[i]->uses == 0) constant_release(graph, parts[i]);
}

typedef struct Repacking {
  const Weights *weights;
  WeightSource source;
} Repacking;

static void repack(const Work *work, size_t begin, size_t end) {
  (void)begin, (void)end;
  const Repacking *repacking = work->state;
  fill(repacking->weights, &repacking->source);
}

Weights *weights_prepare(Step *step, const WeightSource *source) {
  const Tensor *values = source->values, *zero_point = source->zero_point;
  if (values->storage && (!zero_point || zero_point->storage))
    return share(step->model_arena, source);
  if (values->is_constant && (!zero_point || zero_point->is_constant))
    return pack_constant(step->arena, source);
  Weights *weights = create(step->arena, source);
  Repacking *repacking = arena_copy(step->arena, &(Repacking){weights, *source}, sizeof(Repacking));
  step_add_setup(step, repack, repacking,
                 (double)tensor_count(values) * PACKING_CYCLES_PER_ELEMENT);
  return weights;
}

bool weights_derive(Weights *weights, int kind, size_t bytes, void **data) {
  for (const DerivedWeights *form = weights->derived; form; form = form->next)
    if (form->kind == kind) {
      *data = form->data;
      return false;
    }
  *data = arena_allocate(weights->arena, bytes, 1);
  weights->derived = arena_copy(weights->arena, &(DerivedWeights){kind, *data, weights->derived},
                                sizeof(DerivedWeights));
  return true;
}

bool weights_may_widen(const Weights *weights) {
  const Panels *panels = &weights->panels;
  if (!weights->arena) return false;
  uint64_t bytes = (uint64_t)panels->columns * panels->depth * sizeof(float);
  return panels->type == LW_FLOAT32 || weights->derived ||
         weights->arena->bytes + bytes <= MOST_WIDENED_MODEL_BYTES;
}

Panels weights_for_floats(Weights *weights) {
  const Panels *narrow = &weights->panels;
  if (narrow->type == LW_FLOAT32 || !weights_may_widen(weights)) return *narrow;
  Panels shape = {LW_FLOAT32, narrow->columns, narrow->depth, narrow->depth * PANEL_ROW_BYTES};
  size_t count = panel_count(shape.columns), header = round_up(sizeof shape, CACHE_LINE_BYTES);
  size_t bytes = count * shape.panel_bytes, table_size = pairs_table_size(&shape);
  void *form;
  bool is_new =
      weights_derive(weights, DERIVED_FLOATS, header + bytes + table_size * sizeof(float), &form);
  Panels *wide = form;
  if (is_new) {
    *wide = shape;
    wide->data = (char *)form + header;
    panels_expand(narrow, 0, count, (float *)wide->data);
    if (table_size) pairs_balance(wide, (float *)(wide->data + bytes));
  }
  return *wide;
}
