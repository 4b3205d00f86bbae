// Puts each node after those that make its inputs. The format asks writers to, but tools that edit
// models, such as the float16 converters, append their nodes, and ONNX Runtime accepts that.
#include "import/onnx/model.h"

enum { TENSOR_NAME = 8, SPARSE_VALUES = 1 };

typedef struct Visit {
  const OnnxNode *node;
  struct Visit **makers; // Of what it reads, and what its subgraphs read.
  int32_t maker_count, makers_seen;
  struct Visit *reader; // Where the walk came from.
  bool has_begun;
} Visit;

typedef struct Sorter {
  OnnxGraph *graph;
  Arena *arena;
  Names makers; // A Visit for each name that the graph defines, or NULL if no node makes it.
  const OnnxNode **next; // The end of the order so far.
} Sorter;

static void define(Sorter *sorter, const char *name, Visit *maker) {
  if (!names_find(&sorter->makers, name)) names_set(&sorter->makers, sorter->arena, name, maker);
}

static void define_all(Sorter *sorter, const NameList *list, Visit *maker) {
  for (int i = 0; i < list->count; i++) define(sorter, list->names[i], maker);
}

static void define_givens(Sorter *sorter) {
  const OnnxGraph *graph = sorter->graph;
  define(sorter, "", NULL);
  define_all(sorter, &graph->inputs, NULL);
  for (int i = 0; i < graph->initializers.count; i++)
    define(sorter, onnx_text(graph->initializers.spans[i], TENSOR_NAME, sorter->arena), NULL);
  for (int i = 0; i < graph->sparse_initializers.count; i++) {
    Span values = find_field(graph->sparse_initializers.spans[i], SPARSE_VALUES).payload;
    define(sorter, onnx_text(values, TENSOR_NAME, sorter->arena), NULL);
  }
}

static void note_reads(Sorter *sorter, const NameList *list, Visit *reader) {
  NameList *outer = &sorter->graph->outer_names;
  for (int i = 0; i < list->count; i++) {
    const Named *found = names_find(&sorter->makers, list->names[i]);
    if (!found) {
      *arena_push(sorter->arena, outer->names, outer->count) = list->names[i];
      define(sorter, list->names[i], NULL);
    } else if (found->value) {
      *arena_push(sorter->arena, reader->makers, reader->maker_count) = found->value;
    }
  }
}

static void find_makers(Sorter *sorter, Visit *visit) {
  const OnnxNode *node = visit->node;
  note_reads(sorter, &node->inputs, visit);
  for (int i = 0; i < node->attribute_count; i++) {
    const Attribute *attribute = &node->attributes[i];
    if (attribute->kind == ATTRIBUTE_GRAPH && attribute->graph)
      note_reads(sorter, &attribute->graph->outer_names, visit);
  }
}

// Depth first, without recursion. A cycle is left for the translation to report.
static void place(Sorter *sorter, Visit *visit) {
  while (visit) {
    if (!visit->has_begun) find_makers(sorter, visit);
    visit->has_begun = true;
    if (visit->makers_seen == visit->maker_count) {
      *sorter->next++ = visit->node;
      visit = visit->reader;
      continue;
    }
    Visit *maker = visit->makers[visit->makers_seen++];
    if (maker->has_begun) continue;
    maker->reader = visit;
    visit = maker;
  }
}

void onnx_order_nodes(OnnxGraph *graph, Arena *arena) {
  Sorter sorter = {graph, arena};
  define_givens(&sorter);
  Visit *visits = arena_array(arena, Visit, graph->node_count);
  for (int i = 0; i < graph->node_count; i++) {
    visits[i].node = &graph->nodes[i];
    define_all(&sorter, &graph->nodes[i].outputs, &visits[i]);
  }
  graph->order = sorter.next = arena_array(arena, const OnnxNode *, graph->node_count);
  for (int i = 0; i < graph->node_count; i++)
    if (!visits[i].has_begun) place(&sorter, &visits[i]);
  note_reads(&sorter, &graph->outputs, &(Visit){0});
}
