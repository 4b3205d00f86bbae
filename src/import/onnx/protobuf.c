#include "import/onnx/protobuf.h"

#include "base/failure.h"
#include "base/sizes.h"

enum { MAX_VARINT_BYTES = 10 };

static _Noreturn void fail_malformed(const Span *span) {
  fail_invalid("the ONNX file is truncated or corrupt at byte %llu", (unsigned long long)span->at);
}

static void skip(Span *span, uint64_t bytes) {
  if (bytes > span_bytes(span)) fail_malformed(span);
  span->at += bytes;
}

static uint64_t next_varint(Span *span) {
  uint8_t bytes[MAX_VARINT_BYTES];
  size_t available = (size_t)MIN(span_bytes(span), sizeof bytes);
  file_read(span->file, span->at, bytes, available);
  uint64_t value = 0;
  for (size_t i = 0; i < available; i++) {
    value |= (uint64_t)(bytes[i] & 0x7f) << (7 * i);
    if (bytes[i] < 0x80) {
      span->at += i + 1;
      return value;
    }
  }
  fail_malformed(span);
}

int64_t next_number(Span *payload, Wire wire) {
  if (wire == WIRE_VARINT) return (int64_t)next_varint(payload);
  if (wire != WIRE_FIXED32 && wire != WIRE_FIXED64) fail_malformed(payload);
  size_t bytes = wire == WIRE_FIXED32 ? 4 : 8;
  int64_t bits = 0;
  skip(payload, bytes);
  file_read(payload->file, payload->at - bytes, &bits, bytes);
  return bits;
}

bool next_field(Span *message, Field *field) {
  if (!span_bytes(message)) return false;
  uint64_t tag = next_varint(message);
  if (tag < 8 || tag > UINT32_MAX) fail_malformed(message);
  *field = (Field){.number = (uint32_t)tag >> 3, .wire = tag & 7};
  uint64_t length = field->wire == WIRE_BYTES ? next_varint(message) : 0;
  uint64_t start = message->at;
  if (field->wire == WIRE_BYTES)
    skip(message, length);
  else
    field->value = next_number(message, field->wire);
  field->payload = (Span){message->file, start, message->at};
  return true;
}

Field find_field(Span message, uint32_t number) {
  Field found = {.payload.file = message.file};
  for (Field field; next_field(&message, &field);)
    if (field.number == number) found = field;
  return found;
}

char *field_text(const Field *field, Arena *arena) {
  return file_read_text(field->payload.file, arena, field->payload.at, span_bytes(&field->payload));
}
