// AddN: the example of an operator with every step of the life cycle in graph/op.h. It sums any
// number of tensors in one pass over memory, a block at a time, so the running sum stays in cache.
#include "ops/elementwise.h"

enum { BLOCK_ELEMENTS = 1024 };

typedef struct AddN {
  ElementKernel *add;
  size_t count, element_size;
  size_t table; // Where in the scratch the inputs' addresses are.
} AddN;

// Checks the inputs. Returns whether they all have the same shape.
static bool check_inputs(const Node *node) {
  const AddNParams *params = node->params;
  const Tensor *first = node->inputs[0];
  bool shapes_agree = true;
  for (int i = 1; i < node->input_count; i++) {
    const Tensor *input = node->inputs[i];
    require(input, "input %d is missing", i);
    require(input->type == first->type, "input %d is %s, but input 0 is %s", i,
            type_name(input->type), type_name(first->type));
    shapes_agree &= shape_equal(&input->shape, &first->shape);
    require(shapes_agree || params->broadcasts, "input %d has shape %s, but input 0 has %s", i,
            shape_text(&input->shape).text, shape_text(&first->shape).text);
  }
  return shapes_agree;
}

// Plain additions already broadcast and widen rare types, and are fused into one pass later. A sum
// of two is one too, so that a convolution can take it as its residual.
static bool lower(Graph *graph, Node *node) {
  Tensor *sum = node->inputs[0];
  if (check_inputs(node) && node->input_count > 2 && element_kernel(FN_ADD, sum->type))
    return false;
  for (int i = 1; i < node->input_count; i++)
    sum = emit_binary(graph, FN_ADD, sum, node->inputs[i]);
  node->outputs[0] = sum;
  return true;
}

static void infer(Node *node) {
  node->outputs[0]->type = node->inputs[0]->type;
  node->outputs[0]->shape = node->inputs[0]->shape;
}

// Tensors are placed anew for each run, so their addresses cannot be collected in prepare.
static void collect_addresses(const Work *work, size_t begin, size_t end) {
  (void)begin, (void)end;
  const AddN *state = work->state;
  const char **table = (const char **)(work->scratch + state->table);
  for (int i = 0; i < work->node->input_count; i++) table[i] = work->node->inputs[i]->data;
}

static void sum_blocks(const Work *work, size_t begin, size_t end) {
  const AddN *state = work->state;
  const char *const *table = (const char *const *)(work->scratch + state->table);
  for (size_t block = begin; block < end; block++) {
    size_t first = block * BLOCK_ELEMENTS, offset = first * state->element_size;
    size_t count = MIN(state->count - first, (size_t)BLOCK_ELEMENTS);
    char *sum = (char *)work->node->outputs[0]->data + offset;
    for (int i = 1; i < work->node->input_count; i++) {
      const void *terms[] = {i == 1 ? table[0] + offset : sum, table[i] + offset};
      state->add(count, sum, terms, &(ElementwiseParams){FN_ADD});
    }
  }
}

static void prepare(Step *step, const Node *node) {
  const Tensor *output = node->outputs[0];
  AddN *state = step_state(step, AddN);
  state->add = element_kernel(FN_ADD, output->type);
  state->count = tensor_count(output);
  state->element_size = type_size(output->type);
  state->table = step_request_scratch(step, (size_t)node->input_count, sizeof(void *));
  step->flops = (double)state->count * (node->input_count - 1);
  step_add_stage(step, collect_addresses, 1, node->input_count);
  step_add_stage(step, sum_blocks, divide_up(state->count, BLOCK_ELEMENTS),
                 BLOCK_ELEMENTS / 2.0 * node->input_count);
}

const Op op_add_n = {
    .name = "AddN",
    .params_size = sizeof(AddNParams),
    .required_inputs = 1,
    .lower = lower,
    .infer = infer,
    .prepare = prepare,
};
