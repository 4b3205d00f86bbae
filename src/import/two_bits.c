#include "import/two_bits.h"

#include "graph/constant.h"

Tensor *widen_2_bits(Graph *graph, const Tensor *packed, Type type, Shape shape) {
  size_t bytes = stored_bytes(type, &shape);
  require(packed->is_constant && tensor_bytes(packed) == divide_up(bytes, 2),
          "2-bit weights must be a constant that holds %s values", shape_text(&shape).text);
  constant_check_extent(packed);
  Tensor *wide = constant_new(graph, type, shape, NULL);
  uint8_t *data = wide->data;
  constant_read(packed, 0, data, tensor_bytes(packed));
  // In place, from the end. Multiplying by 7 spreads each sign bit upwards.
  unsigned signs = type == LW_INT4 ? 0x22 : 0;
  for (size_t i = bytes; i--;) {
    unsigned pair = data[i / 2] >> (i % 2 * 4), nibbles = (pair & 3) | (pair & 12) << 2;
    data[i] = (uint8_t)(nibbles | (nibbles & signs) * 7);
  }
  return wide;
}
