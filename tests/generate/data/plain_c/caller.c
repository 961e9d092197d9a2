/* Loads the library that it is given through the C API, and prints a run of its operator. */

#include <opwright/opwright.h>
#include <stdio.h>
#include <stdlib.h>

static void check(OpwrightStatus status) {
  if (status == OPWRIGHT_OK) return;
  printf("%d: %s\n", status, opwright_last_error());
  exit(1);
}

int main(int count, char** arguments) {
  if (count != 3) return 2;
  check(opwright_load_library(arguments[1]));
  const DLDevice cpu = {kDLCPU, 0};
  const double scales[] = {10, strtod(arguments[2], NULL)};
  const OpwrightValue attribute = {"scales", OPWRIGHT_FLOAT, 1, (int64_t[]){2}, scales};
  OpwrightInstance* instance;
  check(opwright_instance_create("Repeat", (OpwrightValues){&attribute, 1}, cpu, &instance));

  float given[] = {1, 2}, results[4];
  const DLTensor x = {
      .data = given, .device = cpu, .ndim = 1, .dtype = {kDLFloat, 32, 1}, .shape = (int64_t[]){2}};
  const DLTensor* inputs[] = {&x};
  OpwrightPlan* plan;
  check(
      opwright_instance_plan(instance, &(OpwrightCall){.inputs = inputs, .input_count = 1}, &plan));
  opwright_instance_destroy(instance); /* The plan keeps what it needs. */
  DLTensor y = *opwright_plan_output(plan, 0);
  y.data = results;
  check(opwright_plan_run(plan, inputs, 1, (const DLTensor*[]){&y}, 1, NULL, 0, NULL));
  opwright_plan_destroy(plan);
  printf("%g %g %g %g\n", results[0], results[1], results[2], results[3]);
}
