#include "import/onnx/model.h"

#include <stdio.h>
#include <string.h>

#include "base/failure.h"

// Field numbers, from onnx.proto.
enum { MODEL_GRAPH = 7, MODEL_OPSET = 8, MODEL_METADATA = 14, MODEL_FUNCTION = 25 };
enum { OPSET_DOMAIN = 1, OPSET_VERSION = 2 };
enum { VALUE_NAME = 1, VALUE_TYPE = 2 };
enum {
  GRAPH_NODE = 1,
  GRAPH_INITIALIZER = 5,
  GRAPH_INPUT = 11,
  GRAPH_OUTPUT = 12,
  GRAPH_SPARSE_INITIALIZER = 15
};
enum {
  NODE_INPUT = 1,
  NODE_OUTPUT = 2,
  NODE_NAME = 3,
  NODE_TYPE = 4,
  NODE_ATTRIBUTE = 5,
  NODE_DOMAIN = 7,
  NODE_OVERLOAD = 8
};
enum {
  FUNCTION_NAME = 1,
  FUNCTION_INPUT = 4,
  FUNCTION_OUTPUT = 5,
  FUNCTION_NODE = 7,
  FUNCTION_OPSET = 9,
  FUNCTION_DOMAIN = 10,
  FUNCTION_DEFAULT = 11,
  FUNCTION_OVERLOAD = 13
};
enum { ATTRIBUTE_NAME_FIELD = 1, ATTRIBUTE_KIND_FIELD = 20, ATTRIBUTE_REFERENCE_FIELD = 21 };

typedef struct Parser {
  Arena *arena;
  int depth;
} Parser;

static void parse_graph(Parser parser, Span message, OnnxGraph *graph);

char *onnx_text(Span message, uint32_t number, Arena *arena) {
  Field field = find_field(message, number);
  return field_text(&field, arena);
}

static const char *join_names(Arena *arena, const char *first, const char *second) {
  if (!*first || !*second) return *first ? first : second;
  size_t size = strlen(first) + strlen(second) + 2;
  char *joined = arena_allocate(arena, size, 1);
  snprintf(joined, size, "%s:%s", first, second);
  return joined;
}

static bool is_default_domain(const char *domain) {
  return !*domain || strcmp(domain, "ai.onnx") == 0;
}

static void name_operator(Arena *arena, OnnxNode *node) {
  if (is_default_domain(node->domain)) node->domain = "";
  node->full_name = join_names(arena, node->domain, node->type);
}

static void add_name(Arena *arena, NameList *list, const char *name) {
  *arena_push(arena, list->names, list->count) = name;
}

static void add_span(Arena *arena, SpanList *list, Span span) {
  *arena_push(arena, list->spans, list->count) = span;
}

static uint32_t value_field_of(AttributeKind kind) {
  enum { SPARSE_TENSOR_FIELD = 22 };
  return kind == ATTRIBUTE_SPARSE_TENSOR ? SPARSE_TENSOR_FIELD : (uint32_t)kind + 1;
}

static void parse_attribute_value(Parser parser, Field *field, Attribute *attribute) {
  Arena *arena = parser.arena;
  switch (attribute->kind) {
  case ATTRIBUTE_FLOAT:
  case ATTRIBUTE_FLOATS:
    while (span_bytes(&field->payload)) {
      uint32_t bits = (uint32_t)next_number(&field->payload, WIRE_FIXED32);
      memcpy(arena_push(arena, attribute->floats, attribute->count), &bits, sizeof bits);
    }
    break;
  case ATTRIBUTE_INT:
  case ATTRIBUTE_INTS:
    while (span_bytes(&field->payload))
      *arena_push(arena, attribute->ints, attribute->count) =
          next_number(&field->payload, WIRE_VARINT);
    break;
  case ATTRIBUTE_STRING:
  case ATTRIBUTE_STRINGS:
    *arena_push(arena, attribute->strings, attribute->count) = field_text(field, arena);
    break;
  case ATTRIBUTE_GRAPH:
    attribute->graph = arena_new(arena, OnnxGraph);
    attribute->count = 1;
    parse_graph(parser, field->payload, attribute->graph);
    onnx_order_nodes(attribute->graph, arena);
    break;
  default: *arena_push(arena, attribute->tensors, attribute->count) = field->payload;
  }
}

static void parse_attribute(Parser parser, Span message, OnnxNode *node) {
  Attribute *attribute = arena_push(parser.arena, node->attributes, node->attribute_count);
  attribute->name = "";
  attribute->kind = (uint8_t)find_field(message, ATTRIBUTE_KIND_FIELD).value;
  for (Field field; next_field(&message, &field);) {
    if (field.number == ATTRIBUTE_NAME_FIELD)
      attribute->name = field_text(&field, parser.arena);
    else if (field.number == ATTRIBUTE_REFERENCE_FIELD && span_bytes(&field.payload))
      attribute->reference = field_text(&field, parser.arena);
    else if (field.number == value_field_of(attribute->kind))
      parse_attribute_value(parser, &field, attribute);
  }
  bool is_single = attribute->kind <= ATTRIBUTE_GRAPH || attribute->kind == ATTRIBUTE_SPARSE_TENSOR;
  if (attribute->count || attribute->reference || !is_single) return;
  // Some writers leave out a zero or an empty string.
  require(attribute->kind <= ATTRIBUTE_STRING, "the attribute '%s' has no value", attribute->name);
  attribute->values = arena_new(parser.arena, int64_t);
  attribute->count = 1;
  if (attribute->kind == ATTRIBUTE_STRING) attribute->strings[0] = "";
}

static void parse_node(Parser parser, Span message, OnnxGraph *graph) {
  Arena *arena = parser.arena;
  OnnxNode *node = arena_push(arena, graph->nodes, graph->node_count);
  node->name = node->domain = node->type = node->overload = "";
  for (Field field; next_field(&message, &field);) {
    if (field.number <= NODE_ATTRIBUTE) node->bytes += 1 + span_bytes(&field.payload);
    switch (field.number) {
    case NODE_INPUT: add_name(arena, &node->inputs, field_text(&field, arena)); break;
    case NODE_OUTPUT: add_name(arena, &node->outputs, field_text(&field, arena)); break;
    case NODE_NAME: node->name = field_text(&field, arena); break;
    case NODE_TYPE: node->type = field_text(&field, arena); break;
    case NODE_DOMAIN: node->domain = field_text(&field, arena); break;
    case NODE_OVERLOAD: node->overload = field_text(&field, arena); break;
    case NODE_ATTRIBUTE: parse_attribute(parser, field.payload, node); break;
    }
  }
  require(*node->type, "a node has no operator");
  name_operator(arena, node);
}

static void parse_value(Arena *arena, Span message, NameList *names, SpanList *types) {
  add_name(arena, names, onnx_text(message, VALUE_NAME, arena));
  add_span(arena, types, find_field(message, VALUE_TYPE).payload);
}

static void parse_graph(Parser parser, Span message, OnnxGraph *graph) {
  Arena *arena = parser.arena;
  require(++parser.depth <= MAX_NESTING, "graphs are nested more than %d deep", MAX_NESTING);
  for (Field field; next_field(&message, &field);) {
    Span payload = field.payload;
    switch (field.number) {
    case GRAPH_NODE: parse_node(parser, payload, graph); break;
    case GRAPH_INITIALIZER: add_span(arena, &graph->initializers, payload); break;
    case GRAPH_SPARSE_INITIALIZER: add_span(arena, &graph->sparse_initializers, payload); break;
    case GRAPH_INPUT: parse_value(arena, payload, &graph->inputs, &graph->input_types); break;
    case GRAPH_OUTPUT: parse_value(arena, payload, &graph->outputs, &graph->output_types); break;
    }
  }
}

static void parse_opset(Arena *arena, Span message, int64_t *version) {
  if (is_default_domain(onnx_text(message, OPSET_DOMAIN, arena)))
    *version = find_field(message, OPSET_VERSION).value;
}

static void parse_function(Parser parser, Span message, OnnxModel *model) {
  Arena *arena = parser.arena;
  OnnxFunction *function = arena_new(arena, OnnxFunction);
  OnnxNode *signature = &function->signature;
  OnnxGraph *body = &function->body;
  signature->domain = signature->type = signature->overload = "";
  for (Field field; next_field(&message, &field);) {
    switch (field.number) {
    case FUNCTION_NAME: signature->type = field_text(&field, arena); break;
    case FUNCTION_DOMAIN: signature->domain = field_text(&field, arena); break;
    case FUNCTION_OVERLOAD: signature->overload = field_text(&field, arena); break;
    case FUNCTION_DEFAULT: parse_attribute(parser, field.payload, signature); break;
    case FUNCTION_INPUT: add_name(arena, &body->inputs, field_text(&field, arena)); break;
    case FUNCTION_OUTPUT: add_name(arena, &body->outputs, field_text(&field, arena)); break;
    case FUNCTION_NODE: parse_node(parser, field.payload, body); break;
    case FUNCTION_OPSET: parse_opset(arena, field.payload, &function->opset); break;
    }
  }
  onnx_order_nodes(body, arena);
  name_operator(arena, signature);
  const char *key = join_names(arena, signature->full_name, signature->overload);
  names_set(&model->functions, arena, key, function);
}

OnnxFunction *onnx_find_function(const OnnxModel *model, const OnnxNode *node, Arena *arena) {
  Named *found = names_find(&model->functions, join_names(arena, node->full_name, node->overload));
  return found ? found->value : NULL;
}

void onnx_parse_model(OnnxModel *model, File *file, Arena *arena) {
  Parser parser = {arena};
  Span message = {file, 0, file->source.size};
  for (Field field; next_field(&message, &field);) {
    switch (field.number) {
    case MODEL_GRAPH: parse_graph(parser, field.payload, &model->graph); break;
    case MODEL_OPSET: parse_opset(arena, field.payload, &model->opset); break;
    case MODEL_METADATA: add_span(arena, &model->metadata, field.payload); break;
    case MODEL_FUNCTION: parse_function(parser, field.payload, model); break;
    }
  }
  require(model->graph.outputs.count, "the file holds no ONNX graph with outputs");
  onnx_order_nodes(&model->graph, arena);
}
