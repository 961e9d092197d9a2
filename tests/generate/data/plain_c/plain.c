/* An operator that is written against abi.h alone: y is x times each of two scales in turn. */

#include <opwright/abi.h>
#include <stdio.h>
#include <stdlib.h>

static const char kSpec[] =
    "name: Repeat\n"
    "inputs:\n"
    "  x: {type: float32, shape: [N]}\n"
    "outputs:\n"
    "  y: {type: float32, shape: [_]}\n"
    "attributes:\n"
    "  scales: {type: float32, shape: [2], default: [2, -1]}\n";

typedef struct {
  float scales[2];
} Instance;

typedef struct {
  const Instance* instance;
  int64_t count;
} Plan;

static OpwrightStatus fail(OpwrightError* error, OpwrightStatus status, const char* message) {
  snprintf(error->message, sizeof error->message, "%s", message);
  return status;
}

static OpwrightStatus create_instance(OpwrightValues attributes, DLDevice device, void** made,
                                      OpwrightError* error) {
  (void)device;
  const double* scales = attributes.items[0].data;
  if (scales[0] == scales[1]) return fail(error, OPWRIGHT_REFUSED, "the two scales must differ");
  Instance* instance = *made = malloc(sizeof *instance);
  if (instance == NULL) return fail(error, OPWRIGHT_UNAVAILABLE, "there is no memory");
  *instance = (Instance){{(float)scales[0], (float)scales[1]}};
  return OPWRIGHT_OK;
}

static OpwrightStatus create_plan(void* instance, const OpwrightPlanRequest* request,
                                  OpwrightPlanResult* result, OpwrightError* error) {
  Plan* plan = result->plan = malloc(sizeof *plan);
  if (plan == NULL) return fail(error, OPWRIGHT_UNAVAILABLE, "there is no memory");
  *plan = (Plan){instance, request->call->inputs[0]->view.shape[0]};
  return OPWRIGHT_OK;
}

static OpwrightStatus run_plan(void* made, const OpwrightRun* run, OpwrightError* error) {
  (void)error;
  const Plan* plan = made;
  const float* x = run->inputs[0];
  float* y = run->outputs[0];
  for (int64_t i = 0; i < 2 * plan->count; ++i)
    y[i] = plan->instance->scales[i / plan->count] * x[i % plan->count];
  return OPWRIGHT_OK;
}

static OpwrightStatus infer_shapes(const OpwrightShapeCall* call, OpwrightError* error) {
  OpwrightExtent twice;
  const OpwrightStatus status =
      call->apply(call->host, OPWRIGHT_PRODUCT, call->inputs[0].extents[0], (OpwrightExtent){2, 0},
                  &twice, error);
  if (status != OPWRIGHT_OK) return status;
  return call->set_output(call->host, 0, (OpwrightShape){&twice, 1}, error);
}

const OpwrightLibrary* opwright_library(void) {
  static const OpwrightDeviceCode cpu = {.size = sizeof cpu,
                                         .create_instance = create_instance,
                                         .destroy_instance = free,
                                         .create_plan = create_plan,
                                         .destroy_plan = free,
                                         .run = run_plan};
  static const OpwrightOperator repeat = {
      .size = sizeof repeat, .cpu = &cpu, .infer_shapes = infer_shapes};
  static const OpwrightOperator* const operators[] = {&repeat};
  static const OpwrightLibrary library = {.signature = OPWRIGHT_LIBRARY_SIGNATURE,
                                          .size = sizeof library,
                                          .name = "plain",
                                          .spec = {kSpec, sizeof kSpec - 1},
                                          .operators = operators,
                                          .operator_count = 1};
  return &library;
}
