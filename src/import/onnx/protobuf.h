// The Protocol Buffers wire format, read straight from a file. Every read is bounds-checked.
#pragma once

#include "base/file.h"

// The unread part of a message, or of any other run of bytes.
typedef struct Span {
  File *file;
  uint64_t at, end;
} Span;

typedef enum Wire { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 } Wire;

typedef struct Field {
  uint32_t number;
  Wire wire;
  int64_t value; // A varint, or the bits of a fixed-width number.
  Span payload;  // The encoded value, without its tag or length.
} Field;

static inline uint64_t span_bytes(const Span *span) {
  return span->end - span->at;
}

// Takes the next field off `message`. Returns false at its end.
bool next_field(Span *message, Field *field);

// Takes a number off the payload of a repeated field, packed or not.
int64_t next_number(Span *payload, Wire wire);

// The last field with this number. An absent one is 0 with an empty payload, and has number 0.
Field find_field(Span message, uint32_t number);

char *field_text(const Field *field, Arena *arena);
