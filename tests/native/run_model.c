// Runs a model through lanewise.h, for sanitizers and debuggers.
//
//   run_model [-p] [-s] [-t THREADS] [-o FOLDER] MODEL [DIMS:FILE]...
//
// There is one DIMS:FILE for each input, such as 1,3,224,224:pixels.bin. With none, the inputs are
// zeros and open dimensions are 1. -p prints each step, -s skips rewrites, and -o writes the
// outputs to FOLDER as output0.bin and so on. Each output's type and shape is a line of JSON.
#define _POSIX_C_SOURCE 200809L

#include <fcntl.h>
#include <libgen.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/types.h"
#include "lanewise.h"

enum { PATH_CAPACITY = 4096, MAX_EXTERNAL_FILES = 64 };

static lw_model *model;
static lw_options options;
static pthread_t helpers[LW_MAX_THREADS];
static bool has_helpers;

static _Noreturn void stop(const char *subject, const char *problem) {
  fprintf(stderr, "%s: %s\n", subject, problem);
  lw_model_destroy(model);
  exit(EXIT_FAILURE);
}

static void expect_ok(const char *stage, lw_status status) {
  if (status != LW_OK) stop(stage, lw_model_error(model));
}

static bool read_range(void *descriptor, uint64_t offset, void *destination, size_t bytes) {
  return pread((int)(intptr_t)descriptor, destination, bytes, (off_t)offset) == (ssize_t)bytes;
}

static lw_file open_file(const char *path) {
  struct stat status;
  int descriptor = open(path, O_RDONLY);
  if (descriptor < 0 || fstat(descriptor, &status)) stop(path, "cannot be read");
  return (lw_file){(uint64_t)status.st_size, read_range, (void *)(intptr_t)descriptor};
}

static void load(char *path) {
  lw_file file = open_file(path), externals[MAX_EXTERNAL_FILES];
  expect_ok("import", lw_model_import(model, &file));
  const char *folder = dirname(path), *name;
  for (int32_t i = 0; i < MAX_EXTERNAL_FILES && (name = lw_model_external_name(model, i)); i++) {
    char external_path[PATH_CAPACITY];
    snprintf(external_path, sizeof external_path, "%s/%s", folder, name);
    externals[i] = open_file(external_path);
    lw_model_set_external(model, i, &externals[i]);
  }
  expect_ok("compile", lw_model_compile(model));
}

// The port's shape, with 1 for each open dimension.
static lw_shape smallest_shape(const lw_port *port) {
  lw_shape shape = port->shape;
  if (shape.rank < 0) shape.rank = 0;
  for (int32_t axis = 0; axis < shape.rank; axis++)
    if (shape.dims[axis] < 0) shape.dims[axis] = 1;
  return shape;
}

// Only for a shape that the model has accepted, which rules out overflow.
static size_t dense_bytes(lw_type type, const lw_shape *shape) {
  size_t bytes = type_size(type);
  for (int32_t axis = 0; axis < shape->rank; axis++) bytes *= (size_t)shape->dims[axis];
  return bytes;
}

static void *size_input(int32_t index, const lw_shape *shape) {
  void *data = lw_model_set_input(model, index, shape);
  if (!data) stop("input", lw_model_error(model));
  return data;
}

static void feed_zeros(int32_t index, const lw_port *port) {
  lw_shape shape = smallest_shape(port);
  memset(size_input(index, &shape), 0, dense_bytes(port->type, &shape));
}

static void feed_file(int32_t index, const lw_port *port, char *argument) {
  lw_shape shape = {0};
  char *cursor = argument;
  while (*cursor && *cursor != ':' && shape.rank < LW_MAX_RANK) {
    shape.dims[shape.rank++] = (int32_t)strtol(cursor, &cursor, 10);
    cursor += *cursor == ',';
  }
  if (*cursor != ':') stop(argument, "is not DIMS:FILE");
  lw_file file = open_file(cursor + 1);
  size_t bytes = dense_bytes(port->type, &shape);
  if (file.size != bytes || !file.read(file.context, 0, size_input(index, &shape), bytes))
    stop(argument, "the file's size does not fit the shape");
}

static void *help(void *thread) {
  lw_model_help(model, (int32_t)(intptr_t)thread);
  return NULL;
}

static void start_helpers(void *context) {
  (void)context;
  for (intptr_t thread = 1; thread < options.threads; thread++)
    if (pthread_create(&helpers[thread], NULL, help, (void *)thread)) abort();
  has_helpers = true;
}

static void run(void) {
  lw_model_on_help_wanted(model, start_helpers, NULL);
  lw_model_start(model);
  lw_status status = lw_model_step(model, INFINITY);
  for (int thread = 1; has_helpers && thread < options.threads; thread++)
    pthread_join(helpers[thread], NULL);
  expect_ok("run", status);
}

static void print_dims(FILE *stream, const lw_shape *shape) {
  fputc('[', stream);
  for (int32_t axis = 0; axis < shape->rank; axis++)
    fprintf(stream, axis ? ",%d" : "%d", shape->dims[axis]);
  fputc(']', stream);
}

static void print_step(void *context, const lw_step_info *step) {
  (void)context;
  if (!step) return;
  fprintf(stderr, "%-24s %s ", step->op, step->name);
  print_dims(stderr, &step->shape);
  fputc('\n', stderr);
}

static void report_output(int32_t index, const char *folder) {
  const lw_tensor *tensor = lw_model_output(model, index);
  printf("{\"type\":\"%s\",\"dims\":", type_name(tensor->type));
  print_dims(stdout, &tensor->shape);
  puts("}");
  if (!folder) return;

  char path[PATH_CAPACITY];
  snprintf(path, sizeof path, "%s/output%d.bin", folder, index);
  size_t bytes = dense_bytes(tensor->type, &tensor->shape);
  FILE *file = fopen(path, "wb");
  if (!file || (bytes && !fwrite(tensor->data, bytes, 1, file)) || fclose(file))
    stop(path, "cannot be written");
}

int main(int argument_count, char **arguments) {
  const char *output_folder = NULL;
  lw_observer *observer = NULL;
  for (int option; (option = getopt(argument_count, arguments, "pst:o:")) != -1;) {
    switch (option) {
    case 'p': observer = print_step; break;
    case 's': options.skip_rewrites = true; break;
    case 't': options.threads = (int32_t)strtol(optarg, NULL, 10); break;
    case 'o': output_folder = optarg; break;
    default: return EXIT_FAILURE;
    }
  }
  if (optind == argument_count || options.threads > LW_MAX_THREADS) {
    fputs("usage: run_model [-p] [-s] [-t THREADS] [-o FOLDER] MODEL [DIMS:FILE]...\n", stderr);
    return EXIT_FAILURE;
  }

  model = lw_model_create(&options);
  if (!model) return EXIT_FAILURE;
  load(arguments[optind]);
  lw_model_observe(model, observer, NULL);
  lw_model_select(model, 0);

  const lw_signature *graph = &lw_model_describe(model)->signatures[0];
  int feed_count = argument_count - optind - 1;
  if (feed_count && feed_count != graph->input_count) stop("inputs", "give all of them, or none");
  for (int32_t i = 0; i < graph->input_count; i++) {
    if (feed_count)
      feed_file(i, &graph->inputs[i], arguments[optind + 1 + i]);
    else
      feed_zeros(i, &graph->inputs[i]);
  }

  run();
  for (int32_t i = 0; i < graph->output_count; i++) report_output(i, output_folder);
  lw_model_destroy(model);
  return EXIT_SUCCESS;
}
