// Exports that answer in JSON. Arrays of numbers are given by address, to keep their exact bits.
#include "boundary.h"
#include "json.h"
#include "runtime/model.h"

static void write_port(const lw_port *port) {
  json_format("{\"name\":");
  json_string(port->name);
  json_format(",\"type\":%d,\"dims\":", port->type);
  json_shape(&port->shape);
  json_format(",\"dimNames\":[");
  for (int i = 0; i < port->shape.rank; i++) {
    json_separate(i);
    json_string(port->dim_names[i]);
  }
  const lw_quantization *quantization = &port->quantization;
  json_format("],\"quantization\":{\"count\":%d,\"axis\":%d,\"scales\":%zu,\"zeroPoints\":%zu}}",
              quantization->count, quantization->axis, (size_t)quantization->scales,
              (size_t)quantization->zero_points);
}

static void write_ports(const char *key, const lw_port *ports, int count) {
  json_format(",\"%s\":[", key);
  for (int i = 0; i < count; i++) {
    json_separate(i);
    write_port(&ports[i]);
  }
  json_format("]");
}

static void write_signature(const lw_signature *signature) {
  json_format("{\"name\":");
  json_string(signature->name);
  write_ports("inputs", signature->inputs, signature->input_count);
  write_ports("outputs", signature->outputs, signature->output_count);
  json_format("}");
}

static void write_metadata(const lw_metadata *metadata) {
  json_format("{\"name\":");
  json_string(metadata->name);
  json_format(",\"value\":");
  if (metadata->is_text)
    json_text(metadata->value, metadata->size);
  else
    json_format("{\"address\":%zu,\"size\":%zu}", (size_t)metadata->value, metadata->size);
  json_format("}");
}

// The file's nodes, by address. One that has subgraphs comes again after each of them.
static void write_origins(const Graph *graph) {
  const Origin *last = NULL;
  for (const Node *node = graph->first; node; node = node->next) {
    if (!node->origin || node->origin == last) continue;
    json_format(last ? "],[%zu," : "[%zu,", (size_t)node->origin);
    json_string(node->origin->op);
    last = node->origin;
  }
  if (last) json_format("]");
}

// Called before the model is compiled, while its graph is still the file's.
EXPORT(describeModel) void js_describe_model(void) {
  const lw_model_info *info = lw_model_describe(current_model);
  json_format("{\"signatures\":[");
  for (int i = 0; i < info->signature_count; i++) {
    json_separate(i);
    write_signature(&info->signatures[i]);
  }
  json_format("],\"metadata\":[");
  for (int i = 0; i < info->metadata_count; i++) {
    json_separate(i);
    write_metadata(&info->metadata[i]);
  }
  json_format("],\"origins\":[");
  write_origins(&current_model->program.graph);
  json_format("],\"externalFiles\":[");
  const char *name;
  for (int i = 0; (name = lw_model_external_name(current_model, i)); i++) {
    json_separate(i);
    json_string(name);
  }
  json_format("]}");
}

EXPORT(describeError) void js_describe_error(void) {
  json_string(lw_model_error(current_model));
}

EXPORT(describeStep) void js_describe_step(const lw_step_info *step) {
  json_format("{\"name\":");
  json_string(step->name);
  json_format(",\"op\":");
  json_string(step->op);
  json_format(",\"flops\":%lld,\"dims\":", (long long)step->flops);
  json_shape(&step->shape);
  json_format("}");
}

// It nests as deeply as the importer allowed.
EXPORT(describeAttributes)
void js_describe_attributes(const lw_attribute *attributes, size_t count) {
  json_format("[");
  for (size_t i = 0; i < count; i++) {
    const lw_attribute *attribute = &attributes[i];
    json_separate(i);
    json_format("{\"name\":");
    json_string(attribute->name);
    json_format(",\"kind\":%d,\"isList\":%d,\"count\":%zu,\"address\":%zu,\"items\":",
                attribute->kind, attribute->is_list, attribute->count, (size_t)attribute->values);
    if (attribute->kind == LW_ATTRIBUTE_NESTED) {
      js_describe_attributes(attribute->values, attribute->count);
    } else {
      const char *const *strings = attribute->values;
      json_format("[");
      for (size_t j = 0; attribute->kind == LW_ATTRIBUTE_STRING && j < attribute->count; j++) {
        json_separate(j);
        json_string(strings[j]);
      }
      json_format("]");
    }
    json_format("}");
  }
  json_format("]");
}
