// Runs a model: segment after segment, step after step, pausing when its budget is spent.
#include "runtime/model.h"

// Waking other threads costs the driver tens of microseconds, which a plan must be able to repay.
enum { LEAST_CYCLES_WORTH_WAKING = 300000 };

enum { LEAST_CHUNK_CYCLES = 8000, SEGMENT_CYCLES = 500, TRACING_CYCLES_PER_TENSOR = 1000 };

void lw_model_select(lw_model *model, int32_t signature) {
  model_settle_state(model, false);
  model->signature = signature;
  model->plan = NULL;
}

typedef struct Feed {
  Slot *slot;
  Type type;
  const Shape *shape;
} Feed;

static void size_input(void *argument) {
  const Feed *feed = argument;
  slot_assign(feed->slot, feed->type, feed->shape);
}

void *lw_model_set_input(lw_model *model, int32_t index, const lw_shape *shape) {
  Slot *slot = model->ports[model->signature].inputs[index];
  Type type = model->program.info.signatures[model->signature].inputs[index].type;
  slot_save(slot);
  bool is_sized = slot->is_set && !slot->room.length && slot->value.type == type &&
                  shape_equal(&slot->value.shape, shape);
  if (!is_sized && model_attempt(model, size_input, &(Feed){slot, type, shape}) != LW_OK)
    return NULL;
  return slot->value.data;
}

void lw_model_want_output(lw_model *model, int32_t index, bool wanted) {
  model->ports[model->signature].results.wanted[index] = wanted;
}

const lw_tensor *lw_model_output(const lw_model *model, int32_t index) {
  return &model->ports[model->signature].results.slots[index]->value;
}

void lw_model_start(lw_model *model) {
  model->position = label_position(model->program.entries[model->signature].start);
  model->plan = NULL;
  model->is_starting = true;
  model->is_done = false;
  arena_clear(&model->run_arena);
}

bool lw_model_done(const lw_model *model) {
  return model->is_done;
}

static void run_chunk(const void *context, int thread, size_t begin, size_t end) {
  const SharedStage *stage = context;
  Work work = stage->work;
  work.thread_scratch += (size_t)thread * stage->thread_scratch_bytes;
  stage->run(&work, begin, end);
}

// A helper that was given up on may yet wake and finish its chunk, so all that it could touch is
// left to it for good.
static void give_up_run_memory(lw_model *model) {
  const Plan *plan = model->plan;
  model->plans[model->position].newest = plan->older;
  model->workspace = (Buffer){0};
  for (int i = 0; i < plan->export_count; i++)
    if (!plan->exports[i].tensor->room.length) *plan->exports[i].buffer = (Buffer){0};
}

static void share_stage(lw_model *model, const Stage *stage, const Work *work) {
  model->shared_stage = (SharedStage){stage->run, *work, model->plan->thread_scratch_bytes};
  size_t least_chunk = (size_t)(LEAST_CHUNK_CYCLES / stage->item_cycles) + 1;
  // Some seconds of this thread's own time, and many times what the whole stage should take.
  uint64_t patience = (1ull << 32) + (uint64_t)(16 * stage_cycles(stage));
  Job job = {run_chunk, &model->shared_stage, stage->items, least_chunk, patience};
  if (!scheduler_run(&model->scheduler, &job)) {
    give_up_run_memory(model);
    model->request_help = NULL;
    fail(LW_OPERATOR_FAILED, "a worker thread stopped in the middle of the run");
  }
}

static void run_step(lw_model *model, const PlannedStep *planned) {
  const Step *step = &planned->step;
  char *workspace = model->workspace.data;
  Work work = {.node = step->node,
               .scratch = workspace + planned->scratch_offset,
               .thread_scratch = workspace,
               .fault = &model->fault,
               .run_arena = &model->run_arena};
  for (int i = 0; i < step->stage_count; i++) {
    const Stage *stage = &step->stages[i];
    work.state = stage_state(step, stage);
    if (model->is_sharing && stage_is_shareable(stage))
      share_stage(model, stage, &work);
    else
      stage->run(&work, 0, stage->items);
    fault_raise(&model->fault);
  }
}

static void report_step(const lw_model *model, const Step *step) {
  const Node *node = step->node;
  lw_step_info info = {.name = node->origin ? node->origin->name : "",
                       .op = step->routine ? step->routine : node->op->name,
                       .flops = step->flops,
                       .shape = node->outputs[0]->shape};
  model->observer(model->observer_context, &info);
}

static void ask_for_help(lw_model *model) {
  if (model->is_sharing || model->options.threads < 2 || !model->request_help ||
      model->plan->shareable_cycles < LEAST_CYCLES_WORTH_WAKING)
    return;
  model->is_sharing = true;
  scheduler_set_open(&model->scheduler, true);
  model->request_help(model->help_context);
}

static void begin_segment(lw_model *model) {
  const Plan *newest = model->plans[model->position].newest;
  Plan *plan = model_find_plan(model);
  model->budget -= SEGMENT_CYCLES;
  if (plan != newest) model->budget -= (double)plan->graph.tensor_count * TRACING_CYCLES_PER_TENSOR;
  plan_bind(plan, &model->workspace);
  model->plan = plan;
  model->next_step = 0;
}

static void end_segment(lw_model *model) {
  plan_commit(model->plan);
  model->position = model->plan->next_position;
  model->plan = NULL;
  model->is_done = model->position == END_OF_RUN;
  if (model->is_done) model_settle_state(model, true);
}

static void begin_run(lw_model *model) {
  model_initialize_state(model);
  const lw_signature *signature = &model->program.info.signatures[model->signature];
  for (int i = 0; i < signature->input_count; i++)
    require(model->ports[model->signature].inputs[i]->is_set, "input \"%s\" has not been set",
            signature->inputs[i].name);
  model->is_starting = false;
}

static void advance(void *argument) {
  lw_model *model = argument;
  if (model->is_starting) begin_run(model);
  while (!model->is_done) {
    if (!model->plan) begin_segment(model);
    ask_for_help(model);
    while (model->next_step < model->plan->step_count) {
      const PlannedStep *planned = &model->plan->steps[model->next_step++];
      model->active = planned->step.node;
      if (model->observer) model->observer(model->observer_context, NULL);
      run_step(model, planned);
      if (model->observer) report_step(model, &planned->step);
      model->active = NULL;
      model->budget -= planned->cycles;
      if (model->budget <= 0 && model->next_step < model->plan->step_count) return;
    }
    end_segment(model);
    if (model->budget <= 0) return;
  }
}

lw_status lw_model_step(lw_model *model, double budget) {
  model->budget = budget;
  lw_status status = model_attempt(model, advance, model);
  if (model->is_sharing) scheduler_set_open(&model->scheduler, false);
  model->is_sharing = false;
  if (status == LW_OK) return LW_OK;
  model_settle_state(model, false);
  lw_model_start(model);
  // The model loaded, so what does not fit now is what it was fed.
  if (status == LW_INVALID_MODEL) model->failure.status = LW_INVALID_INPUT;
  return model->failure.status;
}

void lw_model_on_help_wanted(lw_model *model, lw_help_request *request, void *context) {
  model->request_help = request;
  model->help_context = context;
}

void lw_model_help(lw_model *model, int32_t thread) {
  if (thread > 0 && thread < model->options.threads) scheduler_help(&model->scheduler, thread);
}

void lw_model_abandon(lw_model *model) {
  scheduler_report_crash(&model->scheduler);
}

void lw_model_observe(lw_model *model, lw_observer *observer, void *context) {
  model->observer = observer;
  model->observer_context = context;
}
