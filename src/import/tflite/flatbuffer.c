#include "import/tflite/flatbuffer.h"

#include "base/failure.h"

// A vtable starts with its own size and its table's, and then has an offset for each slot.
enum { VTABLE_HEADER_BYTES = 4 };

static uint64_t follow(File *file, uint64_t position) {
  uint32_t offset;
  file_read(file, position, &offset, sizeof offset);
  return position + offset;
}

static FlatTable table_behind(File *file, uint64_t reference) {
  FlatTable table = {.file = file, .position = follow(file, reference)};
  int32_t distance;
  file_read(file, table.position, &distance, sizeof distance);
  table.vtable = table.position - (uint64_t)(int64_t)distance;
  file_read(file, table.vtable, &table.vtable_bytes, sizeof table.vtable_bytes);
  return table;
}

// 0 if the field is absent.
static uint64_t field_position(const FlatTable *table, int slot) {
  uint16_t offset = 0;
  size_t entry = VTABLE_HEADER_BYTES + (size_t)slot * sizeof offset;
  if (entry + sizeof offset <= table->vtable_bytes)
    file_read(table->file, table->vtable + entry, &offset, sizeof offset);
  return offset ? table->position + offset : 0;
}

// Leaves `value` alone if the field is absent.
static void read_field(const FlatTable *table, int slot, void *value, size_t bytes) {
  uint64_t position = field_position(table, slot);
  if (position) file_read(table->file, position, value, bytes);
}

FlatTable flat_root(File *file) {
  return table_behind(file, 0);
}

uint8_t flat_byte_or(const FlatTable *table, int slot, uint8_t otherwise) {
  read_field(table, slot, &otherwise, sizeof otherwise);
  return otherwise;
}

uint8_t flat_byte(const FlatTable *table, int slot) {
  return flat_byte_or(table, slot, 0);
}

int32_t flat_int_or(const FlatTable *table, int slot, int32_t otherwise) {
  read_field(table, slot, &otherwise, sizeof otherwise);
  return otherwise;
}

int32_t flat_int(const FlatTable *table, int slot) {
  return flat_int_or(table, slot, 0);
}

uint64_t flat_long(const FlatTable *table, int slot) {
  uint64_t value = 0;
  read_field(table, slot, &value, sizeof value);
  return value;
}

float flat_float(const FlatTable *table, int slot) {
  float value = 0;
  read_field(table, slot, &value, sizeof value);
  return value;
}

FlatTable flat_table(const FlatTable *table, int slot) {
  uint64_t position = field_position(table, slot);
  return position ? table_behind(table->file, position) : (FlatTable){0};
}

FlatVector flat_vector(const FlatTable *table, int slot, uint8_t item_size) {
  uint64_t position = field_position(table, slot);
  if (!position) return (FlatVector){0};
  position = follow(table->file, position);
  FlatVector vector = {table->file, position + sizeof vector.count, .item_size = item_size};
  file_read(table->file, position, &vector.count, sizeof vector.count);
  require(vector.count >= 0, "the model file is corrupt: a list has a negative length");
  file_check_range(table->file, vector.position, (uint64_t)vector.count * item_size);
  return vector;
}

const char *flat_text(const FlatTable *table, int slot, Arena *arena) {
  FlatVector text = flat_vector(table, slot, 1);
  return text.count ? file_read_text(text.file, arena, text.position, (uint64_t)text.count) : "";
}

static uint64_t item_position(const FlatVector *vector, int64_t index) {
  require(index >= 0 && index < vector->count,
          "the model file is corrupt: it refers to item %lld of a list of %d", (long long)index,
          vector->count);
  return vector->position + (uint64_t)index * vector->item_size;
}

int64_t flat_int_at(const FlatVector *vector, int64_t index) {
  int64_t value = 0;
  file_read(vector->file, item_position(vector, index), &value, vector->item_size);
  return vector->item_size == FLAT_WORD ? (int32_t)value : value;
}

FlatTable flat_table_at(const FlatVector *vector, int64_t index) {
  return table_behind(vector->file, item_position(vector, index));
}

void flat_read(const FlatVector *vector, void *destination) {
  if (vector->count)
    file_read(vector->file, vector->position, destination,
              (size_t)vector->count * vector->item_size);
}
