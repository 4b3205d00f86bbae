// Looks over every node before any is translated, so that one error lists all missing operators.
#include "import/onnx/call.h"
#include "ops/custom.h"

static const OperatorRow *const tables[] = {
    onnx_elementwise_rows, onnx_movement_rows,      onnx_indexing_rows, onnx_generator_rows,
    onnx_reduction_rows,   onnx_normalization_rows, onnx_linear_rows,   onnx_spatial_rows,
    onnx_quantized_rows,   onnx_low_bit_rows,       onnx_control_rows,  onnx_recurrent_rows,
    onnx_attention_rows,   onnx_signal_rows,        onnx_ngram_rows};

typedef struct Survey {
  Importer *importer;
  Names missing;
  Failure list;
} Survey;

static void survey_graph(Survey *survey, const OnnxGraph *graph, int depth);

static void survey_attributes(Survey *survey, const OnnxNode *node, int depth) {
  for (int i = 0; i < node->attribute_count; i++) {
    const Attribute *attribute = &node->attributes[i];
    if (attribute->kind == ATTRIBUTE_GRAPH && attribute->count)
      survey_graph(survey, attribute->graph, depth + 1);
  }
}

static void survey_node(Survey *survey, const OnnxNode *node, int depth) {
  Importer *importer = survey->importer;
  survey_attributes(survey, node, depth);
  if (names_find(&importer->operators, node->full_name)) return;
  OnnxFunction *function = onnx_find_function(&importer->model, node, importer->temporary);
  if (custom_find(importer->program, node->domain, node->type, ANY_TYPE)) return;
  if (function && !function->was_surveyed) {
    function->was_surveyed = true;
    survey_attributes(survey, &function->signature, depth);
    survey_graph(survey, &function->body, depth + 1);
  }
  if (function || names_find(&survey->missing, node->full_name)) return;
  failure_append(&survey->list, "%s%s", survey->missing.count ? ", " : "", node->full_name);
  names_set(&survey->missing, importer->temporary, node->full_name, NULL);
}

static void survey_graph(Survey *survey, const OnnxGraph *graph, int depth) {
  require(depth <= MAX_NESTING, "graphs are nested more than %d deep", MAX_NESTING);
  for (int i = 0; i < graph->node_count; i++) survey_node(survey, &graph->nodes[i], depth);
}

void onnx_survey_operators(Importer *importer) {
  for (size_t i = 0; i < COUNT_OF(tables); i++)
    for (const OperatorRow *row = tables[i]; row->name; row++)
      names_set(&importer->operators, importer->temporary, row->name, (void *)row);
  Survey survey = {importer};
  survey_graph(&survey, &importer->model.graph, 1);
  if (survey.missing.count) fail_unsupported("unsupported operators: %s", survey.list.message);
}
