#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "opwright/opwright.h"

#define CHECK(condition) check((condition), #condition, __LINE__)

static void check(int holds, const char* condition, int line) {
  if (holds) return;
  printf("line %d: %s does not hold; last error: %s\n", line, condition, opwright_last_error());
  exit(1);
}

static int is_refusal(OpwrightStatus status, const char* word) {
  return status == OPWRIGHT_REFUSED && strstr(opwright_last_error(), word) != NULL;
}

static DLTensor tensor_of(void* data, DLDataTypeCode code, int rank, int64_t* shape) {
  return (DLTensor){data, {kDLCPU, 0}, rank, {(uint8_t)code, 32, 1}, shape, NULL, 0};
}

static void test_optional_tensors_and_workspace(void) {
  float x[] = {1, 2}, skip[] = {0, 3}, gamma[] = {1, 1}, beta[] = {0, 10}, y[2], sum[2];
  int64_t shape[] = {1, 2};
  DLTensor tensors[] = {
      tensor_of(x, kDLFloat, 2, shape),        tensor_of(gamma, kDLFloat, 1, shape + 1),
      tensor_of(beta, kDLFloat, 1, shape + 1), tensor_of(skip, kDLFloat, 2, shape),
      tensor_of(y, kDLFloat, 2, shape),        tensor_of(sum, kDLFloat, 2, shape)};
  const DLTensor* inputs[] = {&tensors[0], &tensors[1], &tensors[2], &tensors[3], NULL};
  const DLTensor* outputs[] = {&tensors[4], &tensors[5]};
  const OpwrightAttribute attributes[] = {{"groups", OPWRIGHT_TEXT, {.text = "1"}},
                                          {"epsilon", OPWRIGHT_FLOAT, {.real = 12}}};
  const char* wanted[] = {"S"};
  OpwrightCall call = {"SkipGroupNorm", inputs, 5, attributes, 2, wanted, 0};
  OpwrightPlan* plan = NULL;
  CHECK(opwright_plan_create(&call, &plan) == OPWRIGHT_OK);
  CHECK(opwright_plan_output(plan, 1) == NULL);
  opwright_plan_destroy(plan);

  call.optional_output_count = 1;
  CHECK(opwright_plan_create(&call, &plan) == OPWRIGHT_OK);
  const DLTensor* described = opwright_plan_output(plan, 1);
  CHECK(described->ndim == 2 && described->shape[1] == 2 && described->strides[0] == 2);
  CHECK(described->dtype.code == kDLFloat && described->device.device_type == kDLCPU);
  CHECK(opwright_plan_output(plan, 2) == NULL);

  const size_t size = opwright_plan_workspace_size(plan);
  char* memory = malloc(size + 256);
  char* workspace = memory + (256 - (uintptr_t)memory % 256);
  CHECK(opwright_plan_run(plan, inputs, 5, outputs, 2, workspace, size, NULL) == OPWRIGHT_OK);
  CHECK(sum[0] == 1 && sum[1] == 5 && y[0] == -0.5F && y[1] == 10.5F);
  CHECK(is_refusal(opwright_plan_run(plan, inputs, 5, outputs, 1, NULL, 0, NULL), "'S'"));
  free(memory);
  opwright_plan_destroy(plan);
}

static void test_strides_offsets_and_bad_data(void) {
  int32_t data[] = {1, 2, 3}, index[] = {99, 1}, updates[] = {10, 20, 30};
  int64_t shape[] = {3}, expanded[] = {0};
  DLTensor tensors[] = {tensor_of(data, kDLInt, 1, shape), tensor_of(index, kDLInt, 1, shape),
                        tensor_of(updates, kDLInt, 1, shape)};
  tensors[1].strides = expanded;
  tensors[1].byte_offset = sizeof(int32_t);
  const DLTensor* inputs[] = {&tensors[0], &tensors[1], &tensors[2]};
  const OpwrightAttribute add = {"reduction", OPWRIGHT_TEXT, {.text = "add"}};
  const OpwrightCall call = {"ScatterElements", inputs, 3, &add, 1, NULL, 0};
  OpwrightPlan* plan = NULL;
  CHECK(opwright_plan_create(&call, &plan) == OPWRIGHT_OK);
  CHECK(opwright_plan_run(plan, inputs, 3, inputs, 1, NULL, 0, NULL) == OPWRIGHT_OK);
  CHECK(opwright_check_errors(tensors[0].device, NULL) == OPWRIGHT_OK);
  CHECK(data[0] == 1 && data[1] == 62 && data[2] == 3);

  tensors[1].byte_offset = 0;
  CHECK(is_refusal(opwright_plan_run(plan, inputs, 3, inputs, 1, NULL, 0, NULL), "indices"));
  opwright_plan_destroy(plan);
}

static void test_wrong_calls(void) {
  int64_t shape[] = {3};
  DLTensor tensor = tensor_of(NULL, kDLComplex, 1, shape);
  const DLTensor* inputs[] = {&tensor, &tensor, &tensor};
  OpwrightCall call = {"ScatterElement", inputs, 3, NULL, 0, NULL, 0};
  OpwrightPlan* plan = (OpwrightPlan*)&call;
  CHECK(is_refusal(opwright_plan_create(&call, &plan), "'ScatterElements'") && plan == NULL);
  call.op = "ScatterElements";
  CHECK(is_refusal(opwright_plan_create(&call, &plan), "DLPack type"));
  tensor.dtype.code = kDLInt;
  tensor.device = (DLDevice){kDLCUDA, 1000};
  CHECK(opwright_plan_create(&call, &plan) == OPWRIGHT_UNAVAILABLE);
  call.attribute_count = 1;
  CHECK(is_refusal(opwright_plan_create(&call, &plan), "attributes is null"));
  CHECK(is_refusal(opwright_plan_create(NULL, &plan), "call is null"));
  CHECK(is_refusal(opwright_plan_run(NULL, NULL, 0, NULL, 0, NULL, 0, NULL), "plan is null"));
  opwright_plan_destroy(NULL);
}

int main(void) {
  CHECK(opwright_abi_version() == OPWRIGHT_ABI_VERSION);
  test_optional_tensors_and_workspace();
  test_strides_offsets_and_bad_data();
  test_wrong_calls();
  return 0;
}
