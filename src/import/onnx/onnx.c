// The way in: the main graph becomes the program's one entry.
#include "import/import.h"
#include "import/onnx/importer.h"
#include "ops/control.h"
#include "ops/elementwise.h"

static void read_port(Arena *arena, lw_port *port, const char *name, Span type) {
  port->name = arena_copy_text(arena, name);
  if (!onnx_read_port_type(type, port, arena))
    fail_unsupported("'%s' is not a tensor, as a model's inputs and outputs must be", name);
  if (type_is_4_bit(port->type))
    fail_unsupported("'%s' is %s, which only weights can be", name, type_name(port->type));
}

static void import_inputs(Scope *scope, lw_signature *signature, Entry *entry) {
  Importer *importer = scope->importer;
  const OnnxGraph *source = &importer->model.graph;
  Arena *arena = importer->graph->arena;
  signature->inputs = arena_array(arena, lw_port, source->inputs.count);
  entry->inputs = arena_array(arena, Tensor *, source->inputs.count);
  for (int i = 0; i < source->inputs.count; i++) {
    const char *name = source->inputs.names[i];
    if (names_find(&scope->tensors, name)) continue; // Older files list their initializers here.
    int index = signature->input_count++;
    lw_port *port = &signature->inputs[index];
    read_port(arena, port, name, source->input_types.spans[i]);
    entry->inputs[index] = graph_tensor(importer->graph);
    onnx_bind(scope, name, onnx_widen(importer, entry->inputs[index], port->type));
  }
}

static void import_outputs(Importer *importer, Tensor **results, lw_signature *signature,
                           Entry *entry) {
  const OnnxGraph *source = &importer->model.graph;
  Graph *graph = importer->graph;
  int count = signature->output_count = source->outputs.count;
  signature->outputs = arena_array(graph->arena, lw_port, count);
  entry->outputs = arena_array(graph->arena, Tensor *, count);
  for (int i = 0; i < count; i++) {
    lw_port *port = &signature->outputs[i];
    read_port(graph->arena, port, source->outputs.names[i], source->output_types.spans[i]);
    if (onnx_facts(importer, results[i])->kind != VALUE_TENSOR)
      fail_unsupported("'%s' is not a tensor, as a model's inputs and outputs must be", port->name);
    Tensor *result = onnx_as_stored(importer, results[i]);
    entry->outputs[i] = type_is_half(port->type) ? emit_cast(graph, result, port->type) : result;
  }
  control_return(graph, entry->outputs, count);
}

static void import_metadata(const SpanList *entries, lw_model_info *info, Arena *arena) {
  info->metadata_count = entries->count;
  info->metadata = arena_array(arena, lw_metadata, entries->count);
  for (int i = 0; i < entries->count; i++) {
    Field value = find_field(entries->spans[i], ENTRY_VALUE);
    info->metadata[i] =
        (lw_metadata){onnx_text(entries->spans[i], ENTRY_KEY, arena), field_text(&value, arena),
                      (size_t)span_bytes(&value.payload), .is_text = true};
  }
}

static void import_main_graph(Importer *importer) {
  Program *program = importer->program;
  Graph *graph = importer->graph;
  lw_signature *signature = program->info.signatures = arena_new(graph->arena, lw_signature);
  Entry *entry = program->entries = arena_new(graph->arena, Entry);
  program->info.signature_count = 1;
  signature->name = "";
  entry->start = control_label(graph);
  control_place(graph, entry->start);

  Scope scope = {importer, .opset = (int)MIN(importer->model.opset, INT32_MAX)};
  onnx_bind_initializers(&scope, &importer->model.graph);
  import_inputs(&scope, signature, entry);
  import_outputs(importer, onnx_translate_nodes(&scope, &importer->model.graph), signature, entry);
}

void import_onnx(Program *program, File *file, Arena *temporary) {
  Importer importer = {program, &program->graph, file, temporary};
  onnx_parse_model(&importer.model, file, temporary);
  onnx_survey_operators(&importer);
  import_metadata(&importer.model.metadata, &program->info, program->graph.arena);
  import_main_graph(&importer);
}
