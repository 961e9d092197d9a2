/* The C API: any operator by name, over DLPack tensors. docs/api.md shows how to use it. */
#ifndef OPWRIGHT_OPWRIGHT_H
#define OPWRIGHT_OPWRIGHT_H

#include "opwright/abi.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Changes whenever a program built against an older header could not use the library. */
#define OPWRIGHT_ABI_VERSION 1
OPWRIGHT_API int opwright_abi_version(void);

/* The cause of this thread's latest failure, valid until its next one. Never null. */
OPWRIGHT_API const char* opwright_last_error(void);

/* Adds the operators of a generated project's library to those that a call may name. They take the
 * place of built-in ones, and of those of earlier libraries, that have the same names. */
OPWRIGHT_API OpwrightStatus opwright_load_library(const char* path);

typedef struct {
  const char* name;
  OpwrightAttributeKind kind;
  union {
    int64_t integer;
    double real;
    const char* text; /* A string, or any value as the command line takes it, such as "1,1". */
  } value;
} OpwrightAttribute;

typedef struct {
  const char* op;
  /* In the spec's order, with null for an optional one that is left out. Their data is not read.
   * The plan is for the device of the first. */
  const DLTensor* const* inputs;
  size_t input_count;
  const OpwrightAttribute* attributes;
  size_t attribute_count;
  /* The names of the optional outputs that are wanted. */
  const char* const* optional_outputs;
  size_t optional_output_count;
} OpwrightCall;

/* A checked call and its launch policy. Any number of threads and streams may run one at once. */
typedef struct OpwrightPlan OpwrightPlan;

/* Sets `*plan` to null on failure. */
OPWRIGHT_API OpwrightStatus opwright_plan_create(const OpwrightCall* call, OpwrightPlan** plan);
OPWRIGHT_API void opwright_plan_destroy(OpwrightPlan* plan);

/* One node of a model on one device. It keeps what its operator makes once, such as uploaded
 * weights, until it and all its plans are destroyed. Any number of threads may use it at once. */
typedef struct OpwrightInstance OpwrightInstance;

/* Sets `*instance` to null on failure. */
OPWRIGHT_API OpwrightStatus opwright_instance_create(const char* op, OpwrightValues attributes,
                                                     DLDevice device, OpwrightInstance** instance);
OPWRIGHT_API void opwright_instance_destroy(OpwrightInstance* instance);

/* As `opwright_plan_create`, but `call->op` is not read, and `call->attributes` holds only the
 * values of shape inputs. */
OPWRIGHT_API OpwrightStatus opwright_instance_plan(const OpwrightInstance* instance,
                                                   const OpwrightCall* call, OpwrightPlan** plan);

/* The type, shape, strides and device that output `index` must have, with null data; or null if
 * the call has no such output. The plan owns it. An extent that depends on data is at its bound. */
OPWRIGHT_API const DLTensor* opwright_plan_output(const OpwrightPlan* plan, size_t index);
OPWRIGHT_API size_t opwright_plan_workspace_size(const OpwrightPlan* plan);

/* Does not wait for a GPU. `workspace` is on the plan's device and aligned to 256 bytes; if it is
 * null, opwright finds one. `stream` is a cudaStream_t, which the CPU ignores. */
OPWRIGHT_API OpwrightStatus opwright_plan_run(const OpwrightPlan* plan,
                                              const DLTensor* const* inputs, size_t input_count,
                                              const DLTensor* const* outputs, size_t output_count,
                                              void* workspace, size_t workspace_size, void* stream);

/* Waits for `stream`, then reports what a kernel on it has found, such as a bad index. */
OPWRIGHT_API OpwrightStatus opwright_check_errors(DLDevice device, void* stream);

#ifdef __cplusplus
}
#endif

#endif
