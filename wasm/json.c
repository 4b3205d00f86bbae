#include "json.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "boundary.h"

IMPORT(write) void host_write(const char *ascii, size_t size);

enum { REPLACEMENT_CHARACTER = 0xfffd, FIRST_ASTRAL = 0x10000, LAST_CODE_POINT = 0x10ffff };

void json_format(const char *format, ...) {
  char text[128];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  host_write(text, strlen(text));
}

void json_separate(size_t index) {
  if (index) json_format(",");
}

// Decodes the character at *cursor and moves past it.
static uint32_t next_code_point(const uint8_t **cursor, const uint8_t *end) {
  static const uint32_t shortest_form[] = {0x80, 0x800, FIRST_ASTRAL};
  uint32_t lead = *(*cursor)++;
  if (lead < 0x80) return lead;
  if (lead < 0xc0 || lead >= 0xf8) return REPLACEMENT_CHARACTER;
  int continuations = 1 + (lead >= 0xe0) + (lead >= 0xf0);
  uint32_t code = lead & (0x3f >> continuations);
  for (int i = 0; i < continuations; i++) {
    if (*cursor == end || (**cursor & 0xc0) != 0x80) return REPLACEMENT_CHARACTER;
    code = code << 6 | (*(*cursor)++ & 0x3f);
  }
  bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  bool is_valid = code >= shortest_form[continuations - 1] && code <= LAST_CODE_POINT;
  return is_valid && !is_surrogate ? code : REPLACEMENT_CHARACTER;
}

static void write_escaped(uint32_t code) {
  if (code >= FIRST_ASTRAL) {
    json_format("\\u%04x", 0xd800 + ((code - FIRST_ASTRAL) >> 10));
    code = 0xdc00 + (code & 0x3ff);
  }
  json_format("\\u%04x", code);
}

static bool needs_escape(uint8_t byte) {
  return byte < ' ' || byte > '~' || byte == '"' || byte == '\\';
}

void json_text(const char *text, size_t size) {
  const uint8_t *cursor = (const uint8_t *)text, *end = cursor + size;
  json_format("\"");
  while (cursor < end) {
    const uint8_t *plain = cursor;
    while (cursor < end && !needs_escape(*cursor)) cursor++;
    host_write((const char *)plain, (size_t)(cursor - plain));
    if (cursor < end) write_escaped(next_code_point(&cursor, end));
  }
  json_format("\"");
}

void json_string(const char *text) {
  if (text)
    json_text(text, strlen(text));
  else
    json_format("null");
}

void json_shape(const lw_shape *shape) {
  if (shape->rank < 0) {
    json_format("null");
    return;
  }
  json_format("[");
  for (int i = 0; i < shape->rank; i++) json_format(i ? ",%d" : "%d", shape->dims[i]);
  json_format("]");
}
