// Custom options, and the operators that users register.
#include "ops/custom.h"

#include <string.h>

#include "import/tflite/flexbuffer.h"
#include "import/tflite/operators.h"

static Extent options_extent(const Operation *operation) {
  return read_extent(&operation->table, OPERATOR_CUSTOM_OPTIONS, OPERATOR_CUSTOM_OPTIONS_OFFSET);
}

Window struct_options(const Operation *operation, int32_t *fields, int count) {
  enum { PADDING, STRIDE_WIDTH, STRIDE_HEIGHT };
  enum { SAME = 1, VALID };
  Extent extent = options_extent(operation);
  size_t bytes = (size_t)count * sizeof *fields;
  require(extent.bytes >= bytes, "the custom options are too short");
  file_read(operation->importer->file, extent.offset, fields, bytes);
  require(fields[PADDING] == SAME || fields[PADDING] == VALID, "the padding is not valid");
  Window window = window_default();
  if (fields[PADDING] == SAME) window.padding = PADDING_SAME_UPPER;
  window.axes[0].stride = fields[STRIDE_HEIGHT];
  window.axes[1].stride = fields[STRIDE_WIDTH];
  return window;
}

lw_attribute map_options(const Operation *operation) {
  Arena *arena = operation->graph->arena;
  Extent extent = options_extent(operation);
  importer_spend(operation->importer, extent.bytes * sizeof(lw_attribute));
  const void *bytes = file_read_text(operation->importer->file, arena, extent.offset, extent.bytes);
  lw_attribute map = flexbuffer_read_map(arena, bytes, (size_t)extent.bytes);
  lw_attribute *entries = arena_array(arena, lw_attribute, map.count + 1);
  if (map.count) memcpy(entries, map.values, map.count * sizeof *entries);
  entries[map.count] =
      (lw_attribute){"$bytes", LW_ATTRIBUTE_BYTES, true, (size_t)extent.bytes, bytes};
  return (lw_attribute){"", LW_ATTRIBUTE_NESTED, false, map.count + 1, entries};
}

void tflite_registered(Operation *operation) {
  Importer *importer = operation->importer;
  Graph *graph = operation->graph;
  lw_attribute options = map_options(operation);
  CustomParams params = {importer->program, "", operation->row->name, options.values,
                         (int32_t)options.count};
  Tensor **inputs = arena_array(importer->temporary, Tensor *, operation->input_count);
  for (int i = 0; i < operation->input_count; i++) {
    inputs[i] = optional_operand(operation, i);
    if (inputs[i] && operation->inputs[i]->is_complex)
      inputs[i] = value_to_real(graph, operation->inputs[i], inputs[i]);
  }
  Tensor **outputs = emit_node(graph, &op_custom, &params, inputs, operation->input_count,
                               operation->output_count);
  for (int i = 0; i < operation->output_count; i++) {
    const Value *output = operation->outputs[i];
    set_result(operation, i,
               output->is_complex ? value_from_real(graph, output, outputs[i]) : outputs[i]);
  }
}
