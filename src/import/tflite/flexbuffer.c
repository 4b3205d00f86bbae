#include "import/tflite/flexbuffer.h"

#include <string.h>

#include "base/sizes.h"

typedef enum FlexType {
  FLEX_NULL,
  FLEX_INT,
  FLEX_UINT,
  FLEX_FLOAT,
  FLEX_KEY,
  FLEX_STRING,
  FLEX_INDIRECT_INT,
  FLEX_INDIRECT_FLOAT = 8,
  FLEX_MAP,
  FLEX_VECTOR,
  FLEX_TYPED_VECTOR,      // Of FLEX_INT, and so on up to FLEX_STRING.
  FLEX_FIXED_VECTOR = 16, // Two ints, uints or floats; then three of each; then four.
  FLEX_BLOB = 25,
  FLEX_BOOL,
  FLEX_BOOL_VECTOR = 36,
} FlexType;

enum { MAX_DEPTH = 16, NUMBER_TYPES = 3 };

typedef struct Reader {
  Arena *arena;
  const uint8_t *bytes;
  size_t size;
  size_t items_left; // Vectors can share items, which would let a small buffer spell a huge value.
  bool is_valid;
} Reader;

// A value or an offset to one. `packed` is its type, and the width of what an offset leads to.
typedef struct Reference {
  uint64_t position;
  uint8_t width, packed;
} Reference;

static bool check(Reader *reader, bool condition) {
  return reader->is_valid &= condition;
}

static bool check_range(Reader *reader, uint64_t position, uint64_t bytes) {
  return check(reader, position <= reader->size && bytes <= reader->size - position);
}

static uint64_t read_unsigned(Reader *reader, uint64_t position, uint8_t width) {
  uint64_t value = 0;
  if (check_range(reader, position, width)) memcpy(&value, reader->bytes + position, width);
  return value;
}

static uint64_t follow(Reader *reader, uint64_t position, uint8_t width) {
  return position - read_unsigned(reader, position, width);
}

static const char *read_text(Reader *reader, uint64_t position) {
  if (!check_range(reader, position, 1)) return "";
  const uint8_t *text = reader->bytes + position;
  return check(reader, memchr(text, 0, reader->size - (size_t)position)) ? (const char *)text : "";
}

static size_t kind_size(lw_attribute_kind kind) {
  return kind == LW_ATTRIBUTE_BOOL     ? sizeof(bool)
         : kind == LW_ATTRIBUTE_STRING ? sizeof(char *)
                                       : sizeof(int64_t);
}

static lw_attribute scalar(Reader *reader, lw_attribute_kind kind, const void *value) {
  return (lw_attribute){"", kind, false, 1, arena_copy(reader->arena, value, kind_size(kind))};
}

static lw_attribute read_number(Reader *reader, FlexType type, uint64_t position, uint8_t width) {
  uint64_t bits = read_unsigned(reader, position, width);
  if (type == FLEX_BOOL) return scalar(reader, LW_ATTRIBUTE_BOOL, &(bool){bits != 0});
  if (type == FLEX_FLOAT && check(reader, width >= sizeof(float))) {
    float single;
    memcpy(&single, &bits, sizeof single);
    return scalar(reader, LW_ATTRIBUTE_FLOAT,
                  width == sizeof single ? (void *)&(double){single} : &bits);
  }
  uint64_t sign = type == FLEX_INT ? 1ull << (8 * width - 1) : 0;
  return scalar(reader, LW_ATTRIBUTE_INT, &(uint64_t){(bits ^ sign) - sign});
}

// A list of scalars of one kind becomes a plain array.
static lw_attribute make_list(Reader *reader, const lw_attribute *items, size_t count) {
  lw_attribute list = {"", LW_ATTRIBUTE_NESTED, true, count, items};
  lw_attribute_kind kind = count ? items[0].kind : LW_ATTRIBUTE_INT;
  for (size_t i = 0; i < count; i++)
    if (items[i].kind != kind || items[i].is_list || kind > LW_ATTRIBUTE_STRING) return list;
  size_t size = kind_size(kind);
  char *values = arena_allocate(reader->arena, count, size);
  for (size_t i = 0; i < count; i++) memcpy(values + i * size, items[i].values, size);
  return (lw_attribute){"", kind, true, count, values};
}

static lw_attribute read_value(Reader *reader, Reference reference, int depth);

static lw_attribute read_items(Reader *reader, FlexType type, uint64_t start, uint8_t width,
                               int depth) {
  bool is_fixed = type >= FLEX_FIXED_VECTOR && type < FLEX_BLOB;
  uint64_t count = is_fixed ? 2 + (type - FLEX_FIXED_VECTOR) / NUMBER_TYPES
                            : read_unsigned(reader, start - width, width);
  if (!check(reader, depth < MAX_DEPTH && count <= reader->items_left)) count = 0;
  reader->items_left -= (size_t)count;
  FlexType item_type = type == FLEX_BOOL_VECTOR ? FLEX_BOOL
                       : is_fixed ? FLEX_INT + (type - FLEX_FIXED_VECTOR) % NUMBER_TYPES
                                  : FLEX_INT + (type - FLEX_TYPED_VECTOR);
  lw_attribute *items = arena_array(reader->arena, lw_attribute, (size_t)count);
  for (size_t i = 0; i < count && reader->is_valid; i++) {
    // Where items differ in type, a byte for each follows them.
    uint64_t packed =
        type <= FLEX_VECTOR ? read_unsigned(reader, start + count * width + i, 1) : item_type << 2;
    items[i] =
        read_value(reader, (Reference){start + i * width, width, (uint8_t)packed}, depth + 1);
  }
  if (!reader->is_valid) return (lw_attribute){0};
  if (type != FLEX_MAP) return make_list(reader, items, (size_t)count);

  uint64_t keys = follow(reader, start - 3 * width, width);
  uint64_t key_width = read_unsigned(reader, start - 2 * width, width);
  for (size_t i = 0; i < count && check(reader, key_width <= sizeof(uint64_t)); i++)
    items[i].name = read_text(reader, follow(reader, keys + i * key_width, (uint8_t)key_width));
  return (lw_attribute){"", LW_ATTRIBUTE_NESTED, false, (size_t)count, items};
}

static lw_attribute read_value(Reader *reader, Reference reference, int depth) {
  FlexType type = reference.packed >> 2;
  if (type == FLEX_NULL) return make_list(reader, NULL, 0);
  if (type <= FLEX_FLOAT || type == FLEX_BOOL)
    return read_number(reader, type, reference.position, reference.width);

  uint64_t target = follow(reader, reference.position, reference.width);
  uint8_t width = (uint8_t)(1 << (reference.packed & 3));
  if (type <= FLEX_STRING)
    return scalar(reader, LW_ATTRIBUTE_STRING, &(const char *){read_text(reader, target)});
  if (type <= FLEX_INDIRECT_FLOAT)
    return read_number(reader, FLEX_INT + (type - FLEX_INDIRECT_INT), target, width);
  if (type == FLEX_BLOB) {
    uint64_t size = read_unsigned(reader, target - width, width);
    if (!check_range(reader, target, size)) return (lw_attribute){0};
    return (lw_attribute){"", LW_ATTRIBUTE_BYTES, true, (size_t)size, reader->bytes + target};
  }
  check(reader, type < FLEX_BLOB || type == FLEX_BOOL_VECTOR);
  return read_items(reader, type, target, width, depth);
}

lw_attribute flexbuffer_read_map(Arena *arena, const uint8_t *bytes, size_t size) {
  // The buffer ends with its root, the root's packed type, and the root's width.
  Reader reader = {arena, bytes, size, .items_left = size, .is_valid = true};
  uint8_t width = (uint8_t)read_unsigned(&reader, (uint64_t)size - 1, 1);
  uint8_t packed = (uint8_t)read_unsigned(&reader, (uint64_t)size - 2, 1);
  if (packed >> 2 != FLEX_MAP || width > sizeof(uint64_t)) return (lw_attribute){0};
  lw_attribute map = read_value(&reader, (Reference){(uint64_t)size - 2 - width, width, packed}, 0);
  return reader.is_valid ? map : (lw_attribute){0};
}
