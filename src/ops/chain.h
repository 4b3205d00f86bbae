// The one engine behind the elementwise operators, casts and (de)quantization. A chain is a short
// list of flat kernels, run over tiles small enough to stay in the first-level cache. An operator
// appends its kernels to a chain; a fused node is several operators appending to the same one.
#pragma once

#include "graph/op.h"
#include "kernels/elementwise.h"
#include "kernels/quantize.h"

enum {
  MAX_CHAIN_NODES = 10,
  MAX_LINKS_PER_NODE = 12,
  MAX_LINKS = MAX_CHAIN_NODES * MAX_LINKS_PER_NODE,
  MAX_LINK_INPUTS = 3,
};

// A tensor, or else dense elements in the step's scratch. It broadcasts to the chain's output.
typedef struct Operand {
  const Tensor *tensor;
  const Shape *shape;
  size_t scratch_offset;
} Operand;

typedef struct Conversion {
  Type from;
  float scale;
  int32_t zero_point;
  bool ties_away;
} Conversion;

// One value of a chain: an operand, or a kernel applied to earlier links.
typedef struct Link {
  ElementwiseParams params; // First, so that a kernel can find the rest of its link.
  ElementKernel *kernel;    // NULL for an operand.
  Type type;
  int32_t input_count;
  struct Link *inputs[MAX_LINK_INPUTS];
  const Tensor *tensor; // What it computes, if that is a tensor of the graph.
  union {
    Operand operand;
    Conversion conversion;
    QuantizedSum sum;
    const uint8_t *table;
  };
} Link;

typedef struct Chain {
  Step *step;
  int32_t count;
  Link links[MAX_LINKS];
} Chain;

// ---- Building (chain.c) ----

void chain_start(Chain *chain, Step *step);

// The link that computes a tensor, or else one that reads it.
Link *chain_tensor(Chain *chain, const Tensor *tensor);
Link *chain_operand(Chain *chain, Type type, Operand operand);

// The type in which a function of `type` is computed: the first one up from it that has a kernel.
// Refuses the node if there is none.
Type chain_working_type(Function function, Type type);

// `b` and `c` are NULL where the function has no such input.
Link *chain_apply(Chain *chain, ElementwiseParams params, Link *a, Link *b, Link *c);
Link *chain_binary(Chain *chain, Function function, Link *a, Link *b);
Link *chain_convert(Chain *chain, Link *x, Type type);

// Between float32 and the 8-bit or 16-bit integers.
Link *chain_dequantize(Chain *chain, Link *x, float scale, int32_t zero_point);
Link *chain_quantize(Chain *chain, Link *x, Type type, float scale, int32_t zero_point,
                     bool ties_away);

// ---- Running (chain_plan.c) ----

// Adds the stage that computes the chain's last link into `output`.
void chain_add_stage(Chain *chain, const Tensor *output);

// ---- Operators that are chains (fused_elementwise.c) ----

// Each appends a node, and returns the link for its output.
Link *append_elementwise(Chain *chain, const Node *node);
Link *append_cast(Chain *chain, const Node *node);
Link *append_quantize(Chain *chain, const Node *node);
Link *append_dequantize(Chain *chain, const Node *node);

// Only for a node that is not one of those by rows. It also adds the stages that measure the input.
Link *append_normalize(Chain *chain, const Node *node);
bool normalizes_by_rows(const Node *node);

bool is_chain_node(const Node *node);

// The flags and the Op.prepare of all such operators.
enum { CHAIN_FLAGS = OP_STRIDED_INPUTS | OP_STRIDED_OUTPUT | OP_IN_PLACE };
void prepare_chain(Step *step, const Node *node);

// (every tensor that the nodes read and do not make). The nodes are out of the graph, in running
// order, and all have outputs of one shape; the last one's is this node's.
typedef struct FusedElementwiseParams {
  const Node *nodes[MAX_CHAIN_NODES];
  int32_t count;
} FusedElementwiseParams;
extern const Op op_fused_elementwise;

// The same, when one of the nodes is a normalization. Its data is input 0.
extern const Op op_fused_normalize;
