// Builds chains. Where one kernel can stand for several, the new link reaches back past the others
// to their inputs; links that nothing reads any more are dropped when the chain is planned.
#include "ops/chain.h"

#include <math.h>
#include <string.h>

#include "kernels/convert.h"
#include "kernels/tile.h"

// ---- The kernels that need more of their link than ElementwiseParams ----

static const Link *link_of(const ElementwiseParams *params) {
  return (const Link *)params;
}

static void convert_kernel(size_t count, void *output, const void *const *inputs,
                           const ElementwiseParams *params) {
  const Link *link = link_of(params);
  convert_elements(count, link->type, output, link->conversion.from, inputs[0]);
}

static void dequantize_kernel(size_t count, void *output, const void *const *inputs,
                              const ElementwiseParams *params) {
  const Conversion *how = &link_of(params)->conversion;
  dequantize_elements(count, output, how->from, inputs[0], how->scale, how->zero_point);
}

static void quantize_kernel(size_t count, void *output, const void *const *inputs,
                            const ElementwiseParams *params) {
  const Conversion *how = &link_of(params)->conversion;
  quantize_elements(count, link_of(params)->type, output, inputs[0], how->scale, how->zero_point,
                    how->ties_away);
}

static void sum_kernel(size_t count, void *output, const void *const *inputs,
                       const ElementwiseParams *params) {
  sum_quantized(count, output, inputs, &link_of(params)->sum);
}

static void flip_kernel(size_t count, void *output, const void *const *inputs,
                        const ElementwiseParams *params) {
  (void)params;
  flip_sign_bits(count, output, inputs[0]);
}

static void table_kernel(size_t count, void *output, const void *const *inputs,
                         const ElementwiseParams *params) {
  look_up_bytes(count, output, inputs[0], link_of(params)->table);
}

// ---- Links ----

void chain_start(Chain *chain, Step *step) {
  chain->step = step;
  chain->count = 0;
}

static Link *append(Chain *chain, ElementKernel *kernel, Type type, Link *a, Link *b, Link *c) {
  Link *link = &chain->links[chain->count++];
  *link = (Link){{FUNCTION_COUNT}, kernel, type, !!a + !!b + !!c, {a, b, c}};
  return link;
}

Link *chain_operand(Chain *chain, Type type, Operand operand) {
  Link *link = append(chain, NULL, type, NULL, NULL, NULL);
  link->operand = operand;
  return link;
}

Link *chain_tensor(Chain *chain, const Tensor *tensor) {
  for (int i = 0; i < chain->count; i++)
    if (chain->links[i].tensor == tensor) return &chain->links[i];
  Link *link = chain_operand(chain, tensor->type, (Operand){tensor, &tensor->shape});
  link->tensor = tensor;
  return link;
}

Link *chain_convert(Chain *chain, Link *x, Type type) {
  if (!x || x->type == type) return x;
  Link *link = append(chain, convert_kernel, type, x, NULL, NULL);
  link->conversion.from = x->type;
  return link;
}

// ---- Functions ----

Type chain_working_type(Function function, Type type) {
  for (Type tried = type; !element_kernel(function, tried); type = tried) {
    if (tried == LW_FLOAT32 || tried == LW_FLOAT64)
      fail_unsupported("this function does not take floating-point numbers");
    if (type_size(tried) < 4)
      tried = type_is_half(tried) ? LW_FLOAT32 : LW_INT32;
    else
      tried = type_size(tried) == 4 ? LW_INT64 : LW_FLOAT64;
  }
  return type;
}

static bool applies(const Link *link, Function function) {
  return link->params.function == function && link->type == LW_FLOAT32;
}

static bool is_unclamped(const Link *link, Function function) {
  return applies(link, function) && link->params.alpha == -INFINITY &&
         link->params.beta == INFINITY;
}

Link *chain_apply(Chain *chain, ElementwiseParams params, Link *a, Link *b, Link *c) {
  if (params.function == FN_SELECT)
    return append(chain, element_kernel(FN_SELECT, b->type), b->type, a, b, c);

  if (params.function == FN_ADD && (applies(a, FN_MULTIPLY) || applies(b, FN_MULTIPLY))) {
    Link *product = applies(a, FN_MULTIPLY) ? a : b;
    return chain_apply(chain, (ElementwiseParams){FN_MULTIPLY_ADD, -INFINITY, INFINITY},
                       product->inputs[0], product->inputs[1], product == a ? b : a);
  }
  if (params.function == FN_CLAMP && (applies(a, FN_ADD) || is_unclamped(a, FN_MULTIPLY_ADD))) {
    params.function = applies(a, FN_ADD) ? FN_ADD_CLAMP : FN_MULTIPLY_ADD;
    return chain_apply(chain, params, a->inputs[0], a->inputs[1], a->inputs[2]);
  }

  Type type = a->type;
  // An exponent may have a type of its own, and one that is not whole needs real arithmetic.
  bool has_real_exponent = b && type_is_float(b->type) && !type_is_float(type);
  Type working = has_real_exponent ? LW_FLOAT64 : chain_working_type(params.function, type);
  a = chain_convert(chain, a, working);
  b = chain_convert(chain, b, working);
  bool gives_bool = function_gives_bool(params.function);
  Link *link = append(chain, element_kernel(params.function, working),
                      gives_bool ? LW_BOOL : working, a, b, c);
  link->params = params;
  return gives_bool ? link : chain_convert(chain, link, type);
}

Link *chain_binary(Chain *chain, Function function, Link *a, Link *b) {
  return chain_apply(chain, (ElementwiseParams){function}, a, b, NULL);
}

// ---- Quantization ----

Link *chain_dequantize(Chain *chain, Link *x, float scale, int32_t zero_point) {
  Link *link = append(chain, dequantize_kernel, LW_FLOAT32, x, NULL, NULL);
  link->conversion = (Conversion){x->type, scale, zero_point};
  return link;
}

static bool add_term(Link *sum, const Link *term, const Conversion *result) {
  if (term->kernel != dequantize_kernel || !type_is_8_bit_integer(term->conversion.from))
    return false;
  float multiplier = term->conversion.scale / result->scale;
  // The kernel rounds ties to even; a nudge outwards makes them no longer ties.
  if (result->ties_away) multiplier *= 1 + 0x1p-22f;
  sum->inputs[sum->input_count] = term->inputs[0];
  sum->sum.terms[sum->input_count] =
      (QuantizedTerm){term->conversion.from, term->conversion.zero_point, multiplier};
  sum->sum.term_count = ++sum->input_count;
  return fabsf(multiplier) < LARGEST_TERM_MULTIPLIER;
}

static int32_t quantize_one(const Link *quantize, float value) {
  float input[OVERREAD_BYTES / sizeof(float)] = {value};
  uint8_t stored;
  quantize_kernel(1, &stored, (const void *[]){input}, &quantize->params);
  return (int32_t)integer_at(quantize->type, &stored, 0);
}

// quantize(clamp(dequantize(a) + dequantize(b))), with or without the clamp and the second term.
static bool become_quantized_sum(Link *quantize) {
  const Conversion *result = &quantize->conversion;
  const Link *real = quantize->inputs[0];
  if (!(result->scale > 0)) return false;
  Link link = {{FUNCTION_COUNT}, sum_kernel, quantize->type};
  link.sum = (QuantizedSum){
      .type = link.type, result->zero_point, type_lowest(link.type), type_highest(link.type)};
  if (applies(real, FN_CLAMP) || applies(real, FN_ADD_CLAMP)) {
    if (!(real->params.alpha <= real->params.beta)) return false;
    link.sum.low = quantize_one(quantize, real->params.alpha);
    link.sum.high = quantize_one(quantize, real->params.beta);
  }
  if (applies(real, FN_ADD) || applies(real, FN_ADD_CLAMP)) {
    if (!add_term(&link, real->inputs[0], result) || !add_term(&link, real->inputs[1], result))
      return false;
  } else if (!add_term(&link, applies(real, FN_CLAMP) ? real->inputs[0] : real, result)) {
    return false;
  }

  *quantize = link;
  return true;
}

enum { TABLE_ENTRIES = 256 };

// Marks the links between `link` and the 8-bit one that it depends on, which is stored in `source`.
// Fails if it depends on anything else but constant scalars.
static bool find_byte_source(const Chain *chain, Link *link, Link **source, bool *is_marked) {
  if (is_marked[link - chain->links]) return true;
  is_marked[link - chain->links] = true;
  if (type_is_8_bit_integer(link->type)) {
    if (*source) return false;
    *source = link;
    return true;
  }
  if (!link->kernel) {
    const Tensor *tensor = link->operand.tensor;
    return tensor && tensor->is_constant && tensor_count(tensor) == 1;
  }
  for (int i = 0; i < link->input_count; i++)
    if (!find_byte_source(chain, link->inputs[i], source, is_marked)) return false;
  return true;
}

static void list_bytes(void *bytes) {
  for (int entry = 0; entry < TABLE_ENTRIES; entry++) ((uint8_t *)bytes)[entry] = (uint8_t)entry;
}

// Runs the chain's last link on every value of its source. NULL if it is no function of one byte.
static const uint8_t *tabulate(Chain *chain, Link *quantize, Link **source) {
  bool is_marked[MAX_LINKS] = {0};
  if (!find_byte_source(chain, quantize->inputs[0], source, is_marked) || !*source) return NULL;

  char *values[MAX_LINKS] = {0};
  is_marked[chain->count - 1] = true;
  for (int i = 0; i < chain->count; i++) {
    if (!is_marked[i]) continue;
    const Link *link = &chain->links[i];
    size_t size = type_size(link->type);
    values[i] = arena_allocate(chain->step->arena, TABLE_ENTRIES, size);
    if (link == *source) {
      list_bytes(values[i]);
    } else if (link->kernel) {
      const void *inputs[MAX_LINK_INPUTS];
      for (int k = 0; k < link->input_count; k++)
        inputs[k] = values[link->inputs[k] - chain->links];
      link->kernel(TABLE_ENTRIES, values[i], inputs, &link->params);
    } else {
      spread_tile(values[i], link->operand.tensor->data, 1, TABLE_ENTRIES * size, 0, size);
    }
  }
  return (const uint8_t *)values[chain->count - 1];
}

// Whether a link gives what the table does.
static bool reproduces(const Link *link, const uint8_t *table) {
  uint8_t bytes[TABLE_ENTRIES];
  list_bytes(bytes);
  link->kernel(TABLE_ENTRIES, bytes, (const void *[]){bytes}, &link->params);
  return memcmp(bytes, table, TABLE_ENTRIES) == 0;
}

// Of the kernels that take one byte to another, the fastest that agrees with the table is used.
static void choose_byte_kernel(Chain *chain, Link *quantize) {
  Link sum = *quantize, *source = NULL;
  bool is_sum = become_quantized_sum(&sum);
  if (is_sum && sum.input_count == 2) {
    *quantize = sum;
    return;
  }
  const uint8_t *table = tabulate(chain, quantize, &source);
  if (!table) return;
  Link flip = {{FUNCTION_COUNT}, flip_kernel, quantize->type, 1, {source}};
  Link lookup = {{FUNCTION_COUNT}, table_kernel, quantize->type, 1, {source}, .table = table};
  *quantize = reproduces(&flip, table) ? flip : is_sum && reproduces(&sum, table) ? sum : lookup;
}

Link *chain_quantize(Chain *chain, Link *x, Type type, float scale, int32_t zero_point,
                     bool ties_away) {
  Link *link = append(chain, quantize_kernel, type, x, NULL, NULL);
  link->conversion = (Conversion){LW_FLOAT32, scale, zero_point, ties_away};
  if (type_is_8_bit_integer(type) && tensor_count(chain->step->node->outputs[0]) > TABLE_ENTRIES)
    choose_byte_kernel(chain, link);
  return link;
}
