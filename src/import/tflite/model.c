// The top of a TFLite file: its entries, signatures and metadata.
#include <string.h>

#include "import/import.h"
#include "import/tflite/importer.h"
#include "ops/control.h"

// Sparse weights and zeroed state make honest files grow too, but far less than this.
enum { FREE_STEPS = 1 << 23, STEPS_PER_FILE_BYTE = 64 };

void importer_spend(Importer *importer, uint64_t steps) {
  importer->steps += steps;
  require(importer->steps <= FREE_STEPS + STEPS_PER_FILE_BYTE * importer->file->source.size,
          "the model expands to far more than its file could hold");
}

static const char *read_name(Importer *importer, const FlatTable *table, int slot) {
  const char *name = flat_text(table, slot, importer->graph->arena);
  importer_spend(importer, strlen(name) + sizeof(lw_port));
  return name;
}

static lw_quantization describe_quantization(Importer *importer, const Value *value) {
  if (!value->scale || value->quantization.block_size) return (lw_quantization){0};
  Arena *arena = importer->graph->arena;
  size_t count = tensor_count(value->scale);
  importer_spend(importer, count);
  int32_t *zero_points = arena_array(arena, int32_t, count);
  for (size_t i = 0; i < count; i++)
    zero_points[i] = (int32_t)constant_int_at(value->zero_point, value->zero_point->shape.rank * i);
  return (lw_quantization){(int32_t)count, value->quantization.axis,
                           arena_copy(arena, value->scale->data, count * sizeof(float)),
                           zero_points};
}

static lw_port describe_port(Importer *importer, const Value *value, const char *name) {
  if (value->is_resource || type_is_4_bit(value->type))
    fail_unsupported("\"%s\" has a type that cannot be an input or an output", name);
  lw_port port = {name, value->type, value->shape};
  FlatVector signature = flat_vector(&value->table, TENSOR_SHAPE_SIGNATURE, FLAT_WORD);
  for (int i = 0; i < MIN(signature.count, port.shape.rank); i++)
    if (flat_int_at(&signature, i) < 0) port.shape.dims[i] = -1;
  if (value->is_complex) {
    port.type = LW_FLOAT32;
    shape_append(&port.shape, 2);
  }
  if (port.shape.rank == 0 && importer->states_ranks && !flat_byte(&value->table, TENSOR_HAS_RANK))
    port.shape.rank = -1;
  port.quantization = describe_quantization(importer, value);
  return port;
}

// The subgraph as an entry, with its own order of inputs and outputs.
static const Entry *emit_entry(Importer *importer, Subgraph *subgraph) {
  Entry *entry = &subgraph->entry;
  if (entry->start) return entry;
  Graph *graph = importer->graph;
  entry->start = control_label(graph);
  control_place(graph, entry->start);

  int input_count = subgraph->inputs.count, output_count = subgraph->outputs.count;
  Value **inputs = subgraph_values(importer, subgraph, &subgraph->inputs);
  entry->inputs = arena_array(importer->temporary, Tensor *, input_count);
  for (int i = 0; i < input_count; i++) {
    Value *argument = inputs[i] = arena_copy(importer->temporary, inputs[i], sizeof(Value));
    argument->variable = NULL;
    argument->tensor = entry->inputs[i] = graph_tensor(graph);
    if (argument->is_complex) argument->tensor = value_from_real(graph, argument, argument->tensor);
  }
  Value **outputs = subgraph_inline(importer, subgraph, inputs, input_count);
  entry->outputs = arena_array(importer->temporary, Tensor *, output_count);
  for (int i = 0; i < output_count; i++) {
    Tensor *stored = value_stored(graph, outputs[i]);
    entry->outputs[i] = outputs[i]->is_complex ? value_to_real(graph, outputs[i], stored) : stored;
  }
  control_return(graph, entry->outputs, output_count);
  return entry;
}

// The inputs or the outputs of a signature.
typedef struct Ports {
  int32_t count;
  lw_port *descriptions;
  Tensor **tensors;
} Ports;

// `indices` and `tensors` are the subgraph's own. `aliases`, if given, picks and renames them.
static Ports read_ports(Importer *importer, Subgraph *subgraph, const FlatVector *indices,
                        Tensor *const *tensors, const FlatVector *aliases) {
  Ports ports = {aliases ? aliases->count : indices->count};
  importer_spend(importer, (uint64_t)ports.count * sizeof(lw_port));
  ports.descriptions = arena_array(importer->graph->arena, lw_port, ports.count);
  ports.tensors = arena_array(importer->graph->arena, Tensor *, ports.count);
  Value **values = subgraph_values(importer, subgraph, indices);
  for (int i = indices->count - 1; i >= 0; i--) values[i]->port = i;
  for (int i = 0; i < ports.count; i++) {
    FlatTable alias = aliases ? flat_table_at(aliases, i) : (FlatTable){0};
    const Value *value =
        aliases ? value_at(importer, subgraph, flat_int(&alias, TENSOR_MAP_INDEX)) : values[i];
    int position = aliases ? value->port : i;
    require(position < indices->count && values[position] == value,
            "a signature names a tensor that is no input or output");
    const char *name = aliases ? read_name(importer, &alias, TENSOR_MAP_NAME)
                               : read_name(importer, &value->table, TENSOR_NAME);
    ports.descriptions[i] = describe_port(importer, value, name);
    ports.tensors[i] = tensors[position];
  }
  return ports;
}

// An absent table stands for the main graph.
static void add_signature(Importer *importer, const FlatTable *table) {
  Subgraph *subgraph = subgraph_at(importer, flat_int(table, SIGNATURE_SUBGRAPH));
  const Entry *code = emit_entry(importer, subgraph);
  FlatVector input_aliases = flat_vector(table, SIGNATURE_INPUTS, FLAT_WORD);
  FlatVector output_aliases = flat_vector(table, SIGNATURE_OUTPUTS, FLAT_WORD);
  Ports inputs = read_ports(importer, subgraph, &subgraph->inputs, code->inputs,
                            table->file ? &input_aliases : NULL);
  Ports outputs = read_ports(importer, subgraph, &subgraph->outputs, code->outputs,
                             table->file ? &output_aliases : NULL);
  Program *program = importer->program;
  int index = program->info.signature_count++;
  program->entries[index] = (Entry){code->start, inputs.tensors, outputs.tensors};
  program->info.signatures[index] =
      (lw_signature){read_name(importer, table, SIGNATURE_KEY), inputs.count, outputs.count,
                     inputs.descriptions, outputs.descriptions};
}

static void read_signatures(Importer *importer, const FlatTable *model) {
  Program *program = importer->program;
  FlatVector tables = flat_vector(model, MODEL_SIGNATURES, FLAT_WORD);
  program->entries = arena_array(program->graph.arena, Entry, tables.count + 1u);
  program->info.signatures = arena_array(program->graph.arena, lw_signature, tables.count + 1u);
  add_signature(importer, &(FlatTable){0});
  for (int i = 0; i < tables.count; i++) {
    FlatTable table = flat_table_at(&tables, i);
    add_signature(importer, &table);
  }
}

static void read_metadata(Importer *importer, const FlatTable *model) {
  lw_model_info *info = &importer->program->info;
  Arena *arena = importer->graph->arena;
  FlatVector tables = flat_vector(model, MODEL_METADATA, FLAT_WORD);
  info->metadata = arena_array(arena, lw_metadata, tables.count);
  info->metadata_count = tables.count;
  for (int i = 0; i < tables.count; i++) {
    FlatTable table = flat_table_at(&tables, i);
    Extent extent = buffer_extent(importer, flat_int(&table, METADATA_BUFFER));
    importer_spend(importer, extent.bytes);
    info->metadata[i] = (lw_metadata){
        .name = read_name(importer, &table, METADATA_NAME),
        .value = file_read_text(importer->file, arena, extent.offset, extent.bytes),
        .size = (size_t)extent.bytes,
    };
  }
}

static void read_model(Importer *importer) {
  FlatTable model = flat_root(importer->file);
  int32_t version = flat_int(&model, MODEL_VERSION);
  require(version == SCHEMA_VERSION, "the TFLite schema version is %d, not 3", version);
  importer->buffers = flat_vector(&model, MODEL_BUFFERS, FLAT_WORD);
  importer->buffer_constants = arena_array(importer->temporary, Tensor *, importer->buffers.count);
  importer->subgraph_tables = flat_vector(&model, MODEL_SUBGRAPHS, FLAT_WORD);
  importer->subgraphs =
      arena_array(importer->temporary, Subgraph *, importer->subgraph_tables.count);
  FlatVector codes = flat_vector(&model, MODEL_OPERATOR_CODES, FLAT_WORD);
  resolve_operators(importer, &codes);
  read_signatures(importer, &model);
  read_metadata(importer, &model);
}

void import_tflite(Program *program, File *file, Arena *temporary) {
  read_model(&(Importer){program, &program->graph, file, temporary});
}
