// Sparse constants. A tensor's axes, and the axes of its blocks, are visited in a stated order. At
// each level either all positions are stored, or compressed rows list those that are.
#include "import/tflite/importer.h"

enum { MAX_LEVELS = 2 * MAX_RANK };

typedef struct Level {
  bool is_sparse;
  FlatVector segments, indices;
  int32_t length;
  size_t stride; // In the dense tensor, in bytes.
} Level;

typedef struct Expansion {
  Importer *importer;
  Level levels[MAX_LEVELS];
  int level_count;
  size_t element_size;
  Extent unread;
} Expansion;

static FlatVector read_indices(const FlatTable *level, int slot) {
  enum { INT32_VECTOR = 1, UINT8_VECTOR = 3 };
  uint8_t kind = flat_byte(level, slot);
  require(kind >= INT32_VECTOR && kind <= UINT8_VECTOR, "a sparse dimension has no indices");
  FlatTable holder = flat_table(level, slot + 1);
  return flat_vector(&holder, 0, (uint8_t)(FLAT_WORD >> (kind - INT32_VECTOR)));
}

static void read_levels(Expansion *expansion, const Shape *shape, const FlatTable *sparsity) {
  FlatVector order = flat_vector(sparsity, SPARSITY_ORDER, FLAT_WORD);
  FlatVector block_map = flat_vector(sparsity, SPARSITY_BLOCK_MAP, FLAT_WORD);
  FlatVector tables = flat_vector(sparsity, SPARSITY_LEVELS, FLAT_WORD);
  require(block_map.count <= shape->rank && order.count == shape->rank + block_map.count,
          "a sparse tensor's dimensions do not match its shape");
  expansion->level_count = order.count;

  // Blocks are innermost, so going backwards each takes its share of an axis before the rest does.
  Shape left = *shape;
  for (int i = order.count - 1; i >= 0; i--) {
    FlatTable table = flat_table_at(&tables, i);
    int64_t position = flat_int_at(&order, i);
    bool is_block = position >= shape->rank;
    int axis = resolve_axis(is_block ? flat_int_at(&block_map, position - shape->rank) : position,
                            shape->rank);
    Level *level = &expansion->levels[i];
    level->length = is_block ? flat_int(&table, LEVEL_DENSE_SIZE) : left.dims[axis];
    require(level->length > 0 && left.dims[axis] > 0 && left.dims[axis] % level->length == 0,
            "a sparse tensor's blocks do not divide its shape");
    level->stride = (size_t)(shape->dims[axis] / left.dims[axis]) *
                    shape_product(shape, axis + 1, shape->rank) * expansion->element_size;
    left.dims[axis] /= level->length;
    level->is_sparse = flat_byte(&table, LEVEL_IS_SPARSE);
    if (!level->is_sparse) continue;
    level->segments = read_indices(&table, LEVEL_SEGMENTS);
    level->indices = read_indices(&table, LEVEL_INDICES);
  }
}

// `row` counts the positions that the levels above have stored.
static void expand(Expansion *expansion, int depth, int64_t row, char *destination) {
  importer_spend(expansion->importer, 1);
  if (depth == expansion->level_count) {
    size_t size = expansion->element_size;
    require(expansion->unread.bytes >= size, "a sparse tensor has too few values");
    file_read(expansion->importer->file, expansion->unread.offset, destination, size);
    expansion->unread.offset += size;
    expansion->unread.bytes -= size;
    return;
  }
  const Level *level = &expansion->levels[depth];
  int64_t begin = level->is_sparse ? flat_int_at(&level->segments, row) : row * level->length;
  int64_t end = level->is_sparse ? flat_int_at(&level->segments, row + 1) : begin + level->length;
  for (int64_t i = begin; i < end; i++) {
    int64_t index = level->is_sparse ? flat_int_at(&level->indices, i) : i - begin;
    require(index >= 0 && index < level->length, "a sparse tensor's index is out of range");
    expand(expansion, depth + 1, i, destination + (size_t)index * level->stride);
  }
}

Tensor *read_sparse(Importer *importer, const Value *value, const FlatTable *sparsity,
                    Extent extent) {
  if (type_is_4_bit(value->type)) fail_unsupported("sparse 4-bit tensors are not supported");
  importer_spend(importer, shape_count(&value->shape));
  Tensor *dense = constant_new(importer->graph, value->type, value->shape, NULL);
  Expansion expansion = {importer, .element_size = type_size(value->type), .unread = extent};
  read_levels(&expansion, &value->shape, sparsity);
  expand(&expansion, 0, 0, dense->data);
  return dense;
}
