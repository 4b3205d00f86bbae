// FlexBuffers, the schemaless format in which custom operators usually keep their options.
#pragma once

#include "base/arena.h"
#include "lanewise.h"

// The entries of the map that `bytes` hold, as a nested attribute that points into `bytes` and
// `arena`. Options may be in any format, so bytes that are not a whole, valid map give no entries.
lw_attribute flexbuffer_read_map(Arena *arena, const uint8_t *bytes, size_t size);
