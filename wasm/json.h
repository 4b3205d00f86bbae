// Streams JSON to JavaScript. It is all ASCII, since AudioWorklets have no TextDecoder, and it
// allocates nothing, so that running out of memory can be reported too.
#pragma once

#include "base/failure.h"

// For punctuation, keys and numbers: at most 127 characters.
void json_format(const char *format, ...) PRINTF_LIKE(1);

// A comma, unless this is a list's first item.
void json_separate(size_t index);

// Bytes that are not valid UTF-8 become U+FFFD.
void json_text(const char *text, size_t size);

// NULL becomes null.
void json_string(const char *text);

// An array of dimensions, or null for an unknown rank.
void json_shape(const lw_shape *shape);
