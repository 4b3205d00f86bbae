// Makes plans, and keeps the recent ones.
#include "passes/passes.h"
#include "runtime/model.h"

// For each segment. Beyond the first two, plans are kept only while they are small.
enum { LEAST_PLANS_KEPT = 2, MOST_PLANS_KEPT = 16, MOST_PLAN_BYTES = 1 << 20 };

static const Results *current_results(const lw_model *model) {
  return &model->ports[model->signature].results;
}

static bool serves(const Plan *plan, const Results *results) {
  if (plan->results) {
    if (plan->results != results) return false;
    for (int i = 0; i < results->count; i++)
      if (plan->wanted[i] != results->wanted[i]) return false;
  }
  return plan_fits(plan);
}

static void drop_from(Plan **link) {
  while (*link) {
    Plan *plan = *link;
    *link = plan->older;
    plan_destroy(plan);
  }
}

static void make_room(PlanList *list) {
  Plan **link = &list->newest;
  size_t bytes = 0;
  for (int kept = 1; *link && kept < MOST_PLANS_KEPT; kept++, link = &(*link)->older) {
    bytes += (*link)->arena.bytes;
    if (kept >= LEAST_PLANS_KEPT && bytes > MOST_PLAN_BYTES) break;
  }
  drop_from(link);
}

static Plan *specialize(lw_model *model) {
  Plan *plan = plan_create(&model->arena);
  bool skip_rewrites = model->options.skip_rewrites;
  model->tracer = (Tracer){&model->code, plan, current_results(model), &model->active};
  begin_concrete_passes(&plan->graph, skip_rewrites);
  trace_segment(&model->tracer, model->position);
  model->active = NULL;
  run_concrete_passes(&plan->graph, skip_rewrites);
  plan_finish(plan, &model->workspace, model->options.threads, &model->active);
  tracer_forget(&model->tracer);
  model->tracer.plan = NULL;
  return plan;
}

Plan *model_find_plan(lw_model *model) {
  PlanList *list = &model->plans[model->position];
  Plan **link = &list->newest;
  while (*link && !serves(*link, current_results(model))) link = &(*link)->older;
  Plan *plan = *link;
  if (plan) {
    *link = plan->older;
  } else {
    make_room(list);
    plan = specialize(model);
  }
  plan->older = list->newest;
  return list->newest = plan;
}

void model_abandon_tracing(lw_model *model) {
  if (!model->tracer.plan) return;
  tracer_forget(&model->tracer);
  plan_destroy(model->tracer.plan);
  model->tracer.plan = NULL;
}

void model_drop_plans(lw_model *model) {
  for (int32_t position = 0; model->plans && position < model->code.node_count; position++)
    drop_from(&model->plans[position].newest);
}
