#include "ops/fourier.h"

#include "kernels/fourier.h"
#include "ops/compose.h"
#include "ops/indexing.h"

enum { MAX_LENGTH = 1 << 23 };

// ---- The transform ----

enum { SIGNAL, LENGTH, AXIS };

// Also settles the axis.
static int32_t transform_length(const Node *node) {
  FourierParams *params = node->params;
  const Shape *shape = &node->inputs[SIGNAL]->shape;
  const Tensor *given = optional_input(node, LENGTH), *axis = optional_input(node, AXIS);
  params->axis = resolve_axis(axis ? constant_int_at(axis, 0) : params->axis, shape->rank);
  require(params->axis < shape->rank - 1 && (shape_last(shape) == 1 || shape_last(shape) == 2),
          "a signal's last axis must be its one or two parts");
  int64_t samples = shape->dims[params->axis];
  int64_t length = given                                  ? constant_int_at(given, 0)
                   : params->inverse && params->one_sided ? 2 * (samples - 1)
                                                          : samples;
  require(length > 0, "the length of a transform must be positive");
  if (length > MAX_LENGTH) fail_unsupported("a transform has at most %d samples", MAX_LENGTH);
  return (int32_t)length;
}

static bool lower_fourier(Graph *graph, Node *node) {
  const FourierParams *params = node->params;
  Tensor *x = node->inputs[SIGNAL];
  int32_t length = transform_length(node);
  if (length == 1 && x->shape.dims[params->axis] == 1 && shape_last(&x->shape) == 2 &&
      !params->one_sided)
    return lowered_to(node, x);
  if (x->type == LW_FLOAT32) return false;
  Tensor *result = emit(graph, &op_fourier, params, emit_cast(graph, x, LW_FLOAT32),
                        constant_int(graph, length));
  return lowered_to(node, emit_cast(graph, result, x->type));
}

static void infer_fourier(Node *node) {
  const FourierParams *params = node->params;
  int32_t length = transform_length(node);
  Shape shape = node->inputs[SIGNAL]->shape;
  shape.dims[params->axis] = params->one_sided && !params->inverse ? length / 2 + 1 : length;
  shape.dims[shape.rank - 1] = params->one_sided && params->inverse ? 1 : 2;
  node->outputs[0]->type = LW_FLOAT32;
  node->outputs[0]->shape = shape;
}

typedef struct Transform {
  FourierPlan plan;
  FourierLayout layout;
} Transform;

static void run_fourier(const Work *work, size_t begin, size_t end) {
  const Transform *transform = work->state;
  for (size_t group = begin; group < end; group++)
    fourier_transform(&transform->plan, &transform->layout, group * FOURIER_GROUP,
                      work->node->outputs[0]->data, work->node->inputs[SIGNAL]->data,
                      work->thread_scratch);
}

static FourierPlan make_plan(Arena *arena, size_t length) {
  size_t easy = fourier_easy_length(length), scratch_bytes = 0;
  FourierPlan plan = {length, easy, arena_array(arena, Complex, easy)};
  if (easy != length) {
    plan.chirp = arena_array(arena, Complex, length);
    plan.chirp_spectrum = arena_array(arena, Complex, easy);
    scratch_bytes = easy * FOURIER_SCRATCH_PER_SAMPLE;
  }
  void *scratch = arena_allocate(arena, scratch_bytes, 1);
  fourier_fill_plan(&plan, scratch);
  arena_release(arena, scratch, scratch_bytes);
  return plan;
}

static void prepare_fourier(Step *step, const Node *node) {
  const FourierParams *params = node->params;
  const Shape *input = &node->inputs[SIGNAL]->shape, *output = &node->outputs[0]->shape;
  Transform *transform = step_state(step, Transform);
  transform->plan = make_plan(step->arena, (size_t)transform_length(node));
  size_t inner = shape_product(input, params->axis + 1, input->rank - 1);
  transform->layout = (FourierLayout){
      .signals = shape_product(input, 0, params->axis) * inner,
      .inner = inner,
      .input_samples = (size_t)input->dims[params->axis],
      .input_parts = (size_t)shape_last(input),
      .output_samples = (size_t)output->dims[params->axis],
      .output_parts = (size_t)shape_last(output),
      .inverse = params->inverse,
      .is_half = params->inverse && params->one_sided,
  };
  size_t easy = transform->plan.easy_length;
  double flops_each = 5.0 * (double)easy * (31 - __builtin_clz((unsigned)easy));
  step->flops = flops_each * (double)transform->layout.signals;
  step_request_thread_scratch(step, easy, FOURIER_SCRATCH_PER_SAMPLE);
  step_add_stage(step, run_fourier, divide_up(transform->layout.signals, FOURIER_GROUP),
                 flops_each + 20);
}

const Op op_fourier = {
    .name = "Fourier",
    .params_size = sizeof(FourierParams),
    .required_inputs = 1,
    .known_inputs = INPUT_BIT(LENGTH) | INPUT_BIT(AXIS),
    .lower = lower_fourier,
    .infer = infer_fourier,
    .prepare = prepare_fourier,
};

// ---- The transform of overlapping frames ----

enum { FRAME_STEP = 1, WINDOW, FRAME_LENGTH };

static bool lower_short_time(Graph *graph, Node *node) {
  Tensor *signal = node->inputs[SIGNAL], *window = optional_input(node, WINDOW);
  const Tensor *given = optional_input(node, FRAME_LENGTH);
  if (signal->shape.rank == 2) signal = emit_unsqueeze(graph, signal, -1);
  int64_t samples = dims_of_rank(signal, 3, "the signal")[1];
  int64_t length = given    ? constant_int_at(given, 0)
                   : window ? shape_last(&window->shape)
                            : samples;
  int64_t step = checked_dim(constant_int_at(node->inputs[FRAME_STEP], 0));
  require(step > 0 && length > 0 && length <= samples,
          "frames need a positive step, and a length from 1 to the signal's");
  Tensor *starts = emit(graph, &op_range, NULL, constant_int(graph, 0),
                        constant_int(graph, samples - length + 1), constant_int(graph, step));
  Tensor *positions = emit_add(graph, emit_unsqueeze(graph, starts, 1),
                               emit_iota(graph, constant_int(graph, length)));
  Tensor *frames = emit_gather(graph, signal, positions, 1);
  if (window)
    frames = emit_multiply(graph, frames, emit_reshape(graph, window, SHAPE((int32_t)length, 1)));
  FourierParams params = *(const FourierParams *)node->params;
  params.axis = 2;
  return lowered_to(node, emit(graph, &op_fourier, &params, frames));
}

const Op op_short_time_fourier = {
    .name = "ShortTimeFourier",
    .params_size = sizeof(FourierParams),
    .required_inputs = 2,
    .known_inputs = INPUT_BIT(FRAME_STEP) | INPUT_BIT(FRAME_LENGTH),
    .lower = lower_short_time,
};

// ---- Complex numbers ----

static void infer_magnitude(Node *node) {
  const Tensor *x = node->inputs[0];
  require_type(x, LW_FLOAT32);
  require(shape_last(&x->shape) == 2, "complex numbers have a last axis of 2");
  node->outputs[0]->type = LW_FLOAT32;
  node->outputs[0]->shape = x->shape;
  node->outputs[0]->shape.rank--;
}

static void run_magnitude(const Work *work, size_t begin, size_t end) {
  complex_magnitudes(end - begin, (float *)work->node->outputs[0]->data + begin,
                     (const Complex *)work->node->inputs[0]->data + begin);
}

static void prepare_magnitude(Step *step, const Node *node) {
  step_add_stage(step, run_magnitude, tensor_count(node->outputs[0]), 1);
}

const Op op_magnitude = {"Magnitude", .required_inputs = 1, .infer = infer_magnitude,
                         .prepare = prepare_magnitude};

Tensor *emit_complex_product(Graph *graph, Tensor *a, Tensor *b) {
  Tensor *signs = constant_new(graph, LW_FLOAT32, SHAPE(2), (float[]){-1, 1});
  Tensor *b_times_i = emit_multiply(graph, emit_reverse(graph, b, -1), signs);
  Tensor *from_real = emit_multiply(graph, emit_slice(graph, a, -1, 0, 1), b);
  return emit_add(graph, from_real,
                  emit_multiply(graph, emit_slice(graph, a, -1, 1, 2), b_times_i));
}
