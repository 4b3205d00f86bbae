// Operators that make tensors from next to nothing: constants, ranges and random numbers.
#include "import/onnx/call.h"
#include "ops/random.h"

Tensor *cast_to_dtype_or_like(Call *call, Tensor *x, Tensor *like) {
  int code = int_attribute(call, "dtype", 0);
  if (code) return onnx_cast(call, x, code);
  return like ? emit_cast_like(call->graph, x, like) : x;
}

static Tensor *tensor_attribute(Call *call, const char *name) {
  const Attribute *attribute = find_attribute(call, name, ATTRIBUTE_TENSOR);
  if (!attribute) return NULL;
  Tensor *stored = onnx_read_tensor(call->importer, attribute->tensors[0], NULL);
  return onnx_widen(call->importer, stored, stored->type);
}

static Tensor *constant(Call *call) {
  static const struct {
    const char *name;
    AttributeKind kind;
    Type type;
  } numbers[] = {{"value_float", ATTRIBUTE_FLOAT, LW_FLOAT32},
                 {"value_floats", ATTRIBUTE_FLOATS, LW_FLOAT32},
                 {"value_int", ATTRIBUTE_INT, LW_INT64},
                 {"value_ints", ATTRIBUTE_INTS, LW_INT64}};
  Tensor *value = tensor_attribute(call, "value");
  if (value) return value;
  for (size_t i = 0; i < COUNT_OF(numbers); i++) {
    const Attribute *given = find_attribute(call, numbers[i].name, numbers[i].kind);
    if (!given) continue;
    Shape shape = given->kind >= ATTRIBUTE_FLOATS ? SHAPE(given->count) : (Shape){0};
    return constant_new(call->graph, numbers[i].type, shape, given->values);
  }
  const Attribute *sparse = find_attribute(call, "sparse_value", ATTRIBUTE_SPARSE_TENSOR);
  if (!sparse) fail_unsupported("the constant is not numeric");
  return onnx_read_sparse_tensor(call->importer, sparse->tensors[0], NULL);
}

static Tensor *constant_of_shape(Call *call) {
  Graph *graph = call->graph;
  Tensor *value = tensor_attribute(call, "value");
  value = value ? emit_as_scalar(graph, value) : constant_float(graph, 0);
  return emit(graph, &op_expand, NULL, value, call->inputs[0]);
}

static Tensor *range(Call *call) {
  return apply(call, &op_range, NULL);
}

// Without a seed, each node still gets a stream of its own.
static float seed_of(Call *call) {
  return float_attribute(call, "seed", (float)call->graph->tensor_count);
}

enum { UNIFORM, NORMAL };

static Tensor *random_numbers(Call *call) {
  Graph *graph = call->graph;
  Tensor *like = call->inputs[0];
  Tensor *shape = like ? emit_shape_of(graph, like) : ints_attribute(call, "shape");
  require(shape, "the shape is missing");
  bool is_normal = call->variant == NORMAL;
  float start = float_attribute(call, is_normal ? "mean" : "low", 0);
  float spread =
      is_normal ? float_attribute(call, "scale", 1) : float_attribute(call, "high", 1) - start;
  Tensor *draws =
      (is_normal ? emit_random_normal : emit_random_uniform)(graph, shape, seed_of(call));
  draws =
      emit_with_number(graph, FN_ADD, emit_with_number(graph, FN_MULTIPLY, draws, spread), start);
  return cast_to_dtype_or_like(call, draws, like);
}

static Tensor *bernoulli(Call *call) {
  Graph *graph = call->graph;
  Tensor *chances = call->inputs[0];
  Tensor *draws = emit_random_uniform(graph, emit_shape_of(graph, chances), seed_of(call));
  Tensor *hits = emit_binary(graph, FN_LESS, emit_cast_like(graph, draws, chances), chances);
  return cast_to_dtype_or_like(call, hits, chances);
}

static Tensor *multinomial(Call *call) {
  enum { ONNX_INT32 = 6 };
  Graph *graph = call->graph;
  Tensor *count = constant_int(graph, int_attribute(call, "sample_size", 1));
  return onnx_cast(call, emit_multinomial(graph, call->inputs[0], count, seed_of(call)),
                   int_attribute(call, "dtype", ONNX_INT32));
}

const OperatorRow onnx_generator_rows[] = {
    {"Bernoulli", bernoulli, 1, 1},
    {"Constant", constant, 0, 0},
    {"ConstantOfShape", constant_of_shape, 1, 1},
    {"Multinomial", multinomial, 1, 1},
    {"RandomNormal", random_numbers, 0, 0, NORMAL},
    {"RandomNormalLike", random_numbers, 1, 1, NORMAL},
    {"RandomUniform", random_numbers, 0, 0, UNIFORM},
    {"RandomUniformLike", random_numbers, 1, 1, UNIFORM},
    {"Range", range, 3, 3},
    {0},
};
