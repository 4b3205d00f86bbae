// A FlatBuffers reader that checks every access against the file. Fields are named by their slot,
// the position at which the schema declares them. A zeroed table or vector is an absent one: its
// fields have their defaults and it has no items.
#pragma once

#include "base/file.h"

typedef struct FlatTable {
  File *file;
  uint64_t position, vtable;
  uint16_t vtable_bytes;
} FlatTable;

typedef struct FlatVector {
  File *file;
  uint64_t position; // Of the first item.
  int32_t count;
  uint8_t item_size;
} FlatVector;

// Tables, like 32-bit numbers, take this much room in a vector.
enum { FLAT_WORD = 4 };

FlatTable flat_root(File *file);

uint8_t flat_byte(const FlatTable *table, int slot);
uint8_t flat_byte_or(const FlatTable *table, int slot, uint8_t otherwise);
int32_t flat_int(const FlatTable *table, int slot);
int32_t flat_int_or(const FlatTable *table, int slot, int32_t otherwise);
uint64_t flat_long(const FlatTable *table, int slot);
float flat_float(const FlatTable *table, int slot);

FlatTable flat_table(const FlatTable *table, int slot);

// The whole vector is checked to lie inside the file.
FlatVector flat_vector(const FlatTable *table, int slot, uint8_t item_size);

// A copy; empty if the string is absent.
const char *flat_text(const FlatTable *table, int slot, Arena *arena);

// These fail if the index is out of range. Items of one or two bytes are unsigned.
int64_t flat_int_at(const FlatVector *vector, int64_t index);
FlatTable flat_table_at(const FlatVector *vector, int64_t index);

// Copies every item out.
void flat_read(const FlatVector *vector, void *destination);
