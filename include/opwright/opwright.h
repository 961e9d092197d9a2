/* The C API: any operator by name, over DLPack tensors. docs/api.md shows how to use it. */
#ifndef OPWRIGHT_OPWRIGHT_H
#define OPWRIGHT_OPWRIGHT_H

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OPWRIGHT_API __attribute__((visibility("default")))

/* Changes whenever a program built against an older header could not use the library. */
#define OPWRIGHT_ABI_VERSION 1
OPWRIGHT_API int opwright_abi_version(void);

typedef enum {
  OPWRIGHT_OK = 0,
  OPWRIGHT_REFUSED = 1,      /* The call breaks the operator's spec, or its data does. */
  OPWRIGHT_UNAVAILABLE = 2,  /* There is no such device, no kernel for it, or no memory. */
  OPWRIGHT_DEVICE_ERROR = 3, /* CUDA reported a failure. */
  OPWRIGHT_INTERNAL_ERROR = 4
} OpwrightStatus;

/* The cause of this thread's latest failure, valid until its next one. Never null. */
OPWRIGHT_API const char* opwright_last_error(void);

typedef enum { OPWRIGHT_INT = 0, OPWRIGHT_FLOAT = 1, OPWRIGHT_TEXT = 2 } OpwrightAttributeKind;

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

/* The type, shape, strides and device that output `index` must have, with null data; or null if
 * the call has no such output. The plan owns it. */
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
