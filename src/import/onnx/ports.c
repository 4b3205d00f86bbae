// Reads the declared types of a graph's inputs and outputs.
#include "import/onnx/importer.h"

enum { TYPE_TENSOR = 1, TYPE_OPTIONAL = 9, OPTIONAL_CONTENT = 1 };
enum { TENSOR_ELEMENT_TYPE = 1, TENSOR_SHAPE = 2, SHAPE_DIM = 1, DIM_VALUE = 1, DIM_NAME = 2 };

static void read_dim(Span message, lw_port *port, Arena *arena) {
  Field value = find_field(message, DIM_VALUE), name = find_field(message, DIM_NAME);
  bool is_open = !value.number || value.value < 0;
  int axis = port->shape.rank;
  shape_append(&port->shape, is_open ? 0 : value.value);
  if (!is_open) return;
  port->shape.dims[axis] = -1;
  if (span_bytes(&name.payload)) port->dim_names[axis] = field_text(&name, arena);
}

bool onnx_read_port_type(Span message, lw_port *port, Arena *arena) {
  port->shape.rank = -1;
  // An optional tensor is taken as one that is always there.
  Field optional = find_field(message, TYPE_OPTIONAL);
  if (optional.number) message = find_field(optional.payload, OPTIONAL_CONTENT).payload;
  if (!span_bytes(&message)) return true;
  Field tensor = find_field(message, TYPE_TENSOR);
  if (!tensor.number) return false;

  int64_t code = find_field(tensor.payload, TENSOR_ELEMENT_TYPE).value;
  if (code) port->type = onnx_type(code);
  Field shape = find_field(tensor.payload, TENSOR_SHAPE);
  if (shape.number) port->shape.rank = 0;
  for (Field dim; next_field(&shape.payload, &dim);)
    if (dim.number == SHAPE_DIM) read_dim(dim.payload, port, arena);
  return true;
}
