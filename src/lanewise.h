// lanewise: runs .onnx and .tflite models. This is the whole C interface.
//
//   create -> add_operator* -> import -> set_external* -> link_state* -> compile
//   then for each run: select -> set_input* -> want_output* -> start -> step until done -> output*
//
// A call that fails returns its status, and lw_model_error() says why. After a failed run the next
// valid one is right. One thread drives a model; others may only call lw_model_help().
#ifndef LANEWISE_H
#define LANEWISE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LW_MAX_RANK 8
#define LW_MAX_THREADS 32

typedef enum lw_status {
  LW_OK,
  LW_INVALID_MODEL,
  LW_UNSUPPORTED,
  LW_INVALID_INPUT,
  LW_OUT_OF_MEMORY,
  LW_OPERATOR_FAILED,
  LW_LOAD_FAILED,
} lw_status;

typedef enum lw_type {
  LW_FLOAT32,
  LW_FLOAT64,
  LW_FLOAT16,
  LW_BFLOAT16,
  LW_BOOL,
  LW_INT8,
  LW_INT16,
  LW_INT32,
  LW_INT64,
  LW_UINT8,
  LW_UINT16,
  LW_UINT32,
  LW_UINT64,
  // Weights only: two elements a byte, the first in the low bits.
  LW_INT4,
  LW_UINT4,
} lw_type;

typedef struct lw_shape {
  int32_t rank;
  int32_t dims[LW_MAX_RANK];
} lw_shape;

// Dense and row-major.
typedef struct lw_tensor {
  lw_type type;
  lw_shape shape;
  void *data;
} lw_tensor;

// A model or weights file. It is read piece by piece, so it never sits whole in the model's memory.
// Ranges are checked against `size` first. It is not read after lw_model_compile() returns.
typedef struct lw_file {
  uint64_t size;
  bool (*read)(void *context, uint64_t offset, void *destination, size_t bytes);
  void *context;
} lw_file;

// ---- What a model declares ----

// real = scale * (stored - zero_point). `count` is 0 (not quantized), 1, or the length of `axis`.
typedef struct lw_quantization {
  int32_t count;
  int32_t axis;
  const float *scales;
  const int32_t *zero_points;
} lw_quantization;

// An input or output.
typedef struct lw_port {
  const char *name;
  lw_type type;
  lw_shape shape;                     // An open dimension is -1, and so is an unknown rank.
  const char *dim_names[LW_MAX_RANK]; // Of open dimensions; NULL where the file gives none.
  lw_quantization quantization;
} lw_port;

typedef struct lw_signature {
  const char *name;
  int32_t input_count, output_count;
  lw_port *inputs, *outputs;
} lw_signature;

typedef struct lw_metadata {
  const char *name;
  const void *value;
  size_t size;
  bool is_text;
} lw_metadata;

typedef struct lw_model_info {
  // The first is the main graph, with the file's tensor names; TFLite's named signatures follow.
  int32_t signature_count;
  lw_signature *signatures;
  int32_t metadata_count;
  lw_metadata *metadata;
} lw_model_info;

// ---- Custom operators ----

typedef enum lw_attribute_kind {
  LW_ATTRIBUTE_INT,    // int64_t
  LW_ATTRIBUTE_FLOAT,  // double
  LW_ATTRIBUTE_BOOL,   // bool
  LW_ATTRIBUTE_STRING, // const char *
  LW_ATTRIBUTE_TENSOR, // lw_tensor
  LW_ATTRIBUTE_BYTES,  // uint8_t
  LW_ATTRIBUTE_NESTED, // lw_attribute: a map's entries, or a mixed list's unnamed items
} lw_attribute_kind;

typedef struct lw_attribute {
  const char *name;
  lw_attribute_kind kind;
  bool is_list;
  size_t count;
  const void *values;
} lw_attribute;

// One node's use of a custom operator. An absent optional input has rank -1.
typedef struct lw_call {
  void *context;
  int32_t input_count, output_count, attribute_count;
  const lw_tensor *inputs;
  lw_tensor *outputs;
  const lw_attribute *attributes; // TFLite's raw options are the attribute "$bytes".
} lw_call;

// Both functions return NULL, or a message that fails the run. They run on the driving thread.
typedef struct lw_operator {
  const char *domain; // "" for ONNX's default domain and for TFLite.
  const char *name;
  uint32_t types; // Bit (1 << type) for each type of the first input that it serves; 0 for all.
  const char *(*infer)(const lw_call *call); // Sets the outputs' types and shapes. Sees no data.
  const char *(*run)(const lw_call *call);
  void *context;
} lw_operator;

// ---- Loading ----

typedef struct lw_model lw_model;

typedef struct lw_options {
  int32_t threads;    // The most that will work on a run, the driving thread included. 0 means 1.
  bool skip_rewrites; // Runs the graph as written, with no fusion or layout change: for debugging.
} lw_options;

// Returns NULL when memory runs out.
lw_model *lw_model_create(const lw_options *options);
void lw_model_destroy(lw_model *model); // Accepts NULL.
const char *lw_model_error(const lw_model *model);

// The operator is copied; its strings must outlive the model. It overrides a built-in one.
lw_status lw_model_add_operator(lw_model *model, const lw_operator *custom);

// Reads the graph but not the weights. The bytes decide the format.
lw_status lw_model_import(lw_model *model, const lw_file *file);
const lw_model_info *lw_model_describe(const lw_model *model);

// The files of external weights that the model names; NULL past the last.
const char *lw_model_external_name(const lw_model *model, int32_t index);
void lw_model_set_external(lw_model *model, int32_t index, const lw_file *file);

// Makes an output of the main graph feed one of its inputs on the next run.
lw_status lw_model_link_state(lw_model *model, int32_t output, int32_t input);

// Reads and packs the weights. A model whose input shapes are fixed is planned as well.
lw_status lw_model_compile(lw_model *model);

// ---- Running ----

// Chooses the signature that the calls below refer to, and abandons any unfinished run. Like one
// that fails, that leaves state and variables as they were before its inputs were set.
void lw_model_select(lw_model *model, int32_t signature);

// Sizes an input and returns where its elements go, or NULL on failure (see lw_model_status).
// Every input but a state input is set before each run.
void *lw_model_set_input(lw_model *model, int32_t index, const lw_shape *shape);
lw_status lw_model_status(const lw_model *model);

// All outputs but state ones are wanted at first, and a choice lasts. Work that only the others
// need is skipped.
void lw_model_want_output(lw_model *model, int32_t index, bool wanted);

void lw_model_start(lw_model *model);

// Runs whole operators until about `budget` processor cycles are spent, or the run is done.
lw_status lw_model_step(lw_model *model, double budget);
bool lw_model_done(const lw_model *model);

// Valid until the next lw_model_set_input(), lw_model_start() or lw_model_reset().
const lw_tensor *lw_model_output(const lw_model *model, int32_t index);

// Returns state inputs and the model's variables to their first values.
void lw_model_reset(lw_model *model);

// ---- Threads ----

// Called on the driving thread, at most once a step, when work comes that is worth sharing. The
// host then has other threads call lw_model_help(); the run does not wait for them.
typedef void lw_help_request(void *context);
void lw_model_on_help_wanted(lw_model *model, lw_help_request *request, void *context);

// Works on the current run until it ends or pauses. `thread` is from 1 to threads - 1, and no two
// callers share one.
void lw_model_help(lw_model *model, int32_t thread);

// Fails the current run: for a helping thread that crashed while it held work.
void lw_model_abandon(lw_model *model);

// ---- Measuring ----

typedef struct lw_step_info {
  const char *name; // Of the file's node that the step came from.
  const char *op;
  double flops;
  lw_shape shape; // Of the first output.
} lw_step_info;

// Called with NULL just before each step, and with its description just after.
typedef void lw_observer(void *context, const lw_step_info *step);
void lw_model_observe(lw_model *model, lw_observer *observer, void *context);

size_t lw_model_weight_bytes(const lw_model *model);
size_t lw_model_arena_bytes(const lw_model *model);

#endif
