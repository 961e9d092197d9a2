/* The binary interface between opwright and a library of operators. A library that is built against
 * this header loads in this and in every later opwright. docs/sdk.md shows a library in plain C.
 *
 * Versions. A struct that starts with `size` may gain members at its end, and whoever fills it in
 * sets `size` to the sizeof that it was compiled with. The reader treats the members beyond that
 * size as zero. No other struct ever changes, and an enumeration only gains values.
 *
 * Ownership. Whatever an argument points to is borrowed until the function returns, so a callee
 * copies what it wants to keep. The tables, and the text that they point to, belong to the library
 * and must stay valid for as long as it is loaded. An instance or a plan belongs to the host from
 * its creation until the host destroys it, and the host destroys an instance after all its plans.
 *
 * Threads. Any function may be called from several threads at once, also for the same instance or
 * plan. Whenever the host calls a function of `cuda`, the instance's GPU is the current one.
 *
 * Errors. No exception may leave a function. A function that fails writes its cause to `error` and
 * returns another status than OPWRIGHT_OK, and the host then ignores its other results. */
#ifndef OPWRIGHT_ABI_H
#define OPWRIGHT_ABI_H

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OPWRIGHT_API __attribute__((visibility("default")))

typedef enum {
  OPWRIGHT_OK = 0,
  OPWRIGHT_REFUSED = 1,      /* The call breaks the operator's spec, or its data does. */
  OPWRIGHT_UNAVAILABLE = 2,  /* There is no such device, no kernel for it, or no memory. */
  OPWRIGHT_DEVICE_ERROR = 3, /* CUDA reported a failure. */
  OPWRIGHT_INTERNAL_ERROR = 4,
  OPWRIGHT_UNREADABLE = 5 /* A file or a library cannot be read. */
} OpwrightStatus;

typedef struct {
  char message[2048]; /* Null-terminated UTF-8. */
} OpwrightError;

/* ---- Values ---- */

/* Bytes that may include a null. They are also followed by one. */
typedef struct {
  const char* data;
  size_t size;
} OpwrightText;

typedef enum { OPWRIGHT_INT = 0, OPWRIGHT_FLOAT = 1, OPWRIGHT_TEXT = 2 } OpwrightAttributeKind;

/* An attribute or a tunable: a row-major array, which has rank 0 if it is a single value. */
typedef struct {
  const char* name;
  OpwrightAttributeKind kind;
  int32_t rank;
  const int64_t* shape;
  const void* data; /* Of int64_t, double or OpwrightText, according to `kind`. */
} OpwrightValue;

/* In no particular order. */
typedef struct {
  const OpwrightValue* items;
  size_t count;
} OpwrightValues;

typedef struct {
  size_t size;
  DLTensor view; /* Its strides are never null, and its byte_offset is 0. */
  /* In one of TensorRT's vectorised formats, this many neighbours along `vector_axis` are stored
   * together, and the stride of that axis leads from one such vector to the next. Otherwise 1. */
  int32_t lanes;
  int32_t vector_axis;
  float scale; /* An int8 element stands for this multiple of itself. */
} OpwrightTensor;

/* A call that the host has checked against the spec. Tensors are in the spec's order, with null for
 * an optional one that is left out, and with an entry for each part of a variadic input. Their data
 * is null, except in `reference`. An extent that depends on data is at its bound. */
typedef struct {
  size_t size;
  const OpwrightTensor* const* inputs;
  size_t input_count;
  const OpwrightTensor* const* outputs;
  size_t output_count;
  OpwrightValues attributes; /* With the defaults, and with those that come from a shape. */
} OpwrightBoundCall;

/* ---- Running ---- */

/* The host's CPU threads. */
typedef struct {
  void* pool;
  int32_t (*count)(void* pool); /* How many tasks can run at once, counting the caller. */
  /* Runs `task(state, i)` for each i in [0, tasks), in any order, and waits for all of them. */
  void (*run)(void* pool, int64_t tasks, void (*task)(void* state, int64_t i), void* state);
} OpwrightThreads;

/* A GPU kernel reports a fault by storing `code` at `word`, which is mapped host memory. */
typedef struct {
  uint32_t* word;
  uint32_t code;
} OpwrightFaultFlag;

typedef struct OpwrightRun {
  size_t size;
  /* The data of the plan's tensors, aligned to their elements. Null for one that is left out. */
  const void* const* inputs;
  void* const* outputs;
  DLDevice device;
  void* stream;    /* A cudaStream_t. */
  void* workspace; /* On the device, aligned to 256 bytes, and uninitialised. */
  size_t workspace_size;
  const OpwrightThreads* threads; /* Null on a GPU. */
  /* On a GPU, the flag that makes the host report `message` for this stream once a kernel has set
   * it. The host keeps the pointer, so `message` must have static storage. */
  OpwrightFaultFlag (*fault_flag)(const struct OpwrightRun* run, OpwrightStatus status,
                                  const char* message);
} OpwrightRun;

typedef struct {
  size_t size;
  const OpwrightBoundCall* call;
  /* A candidate, or a user's overrides. A value that does not suit the call is to be ignored. */
  OpwrightValues tunables;
  int32_t threads; /* How many the CPU will have, which is at least 1. */
} OpwrightPlanRequest;

/* The host sets `size` and zeroes the rest, and the library fills in what lies within that size. */
typedef struct {
  size_t size;
  void* plan;
  size_t workspace_size;
  const char* policy; /* Describes the launch policy. The plan owns it, and it may be null. */
} OpwrightPlanResult;

/* An operator's code for one kind of device. Only `create_plan` and `run` are required. */
typedef struct {
  size_t size;
  /* Makes what one node of a model keeps. The attributes lack those that come from a shape. */
  OpwrightStatus (*create_instance)(OpwrightValues attributes, DLDevice device, void** instance,
                                    OpwrightError* error);
  void (*destroy_instance)(void* instance);
  /* Calls `add` with the tunables of each policy that is worth timing, the default first. */
  OpwrightStatus (*list_candidates)(void* instance, const OpwrightBoundCall* call,
                                    void (*add)(void* list, OpwrightValues tunables), void* list,
                                    OpwrightError* error);
  /* A workspace that suffices for every candidate of every call whose extents are no larger than
   * those of `largest`, which may itself break the spec's rules. */
  OpwrightStatus (*workspace_bound)(void* instance, const OpwrightBoundCall* largest, size_t* bytes,
                                    OpwrightError* error);
  OpwrightStatus (*create_plan)(void* instance, const OpwrightPlanRequest* request,
                                OpwrightPlanResult* result, OpwrightError* error);
  void (*destroy_plan)(void* plan);
  /* Must neither allocate nor wait for the GPU, so that a CUDA graph can capture it. */
  OpwrightStatus (*run)(void* plan, const OpwrightRun* run, OpwrightError* error);
} OpwrightDeviceCode;

/* ---- Shapes ---- */

/* A number, or a term that stands for an extent that the runtime does not know yet. */
typedef struct {
  int64_t value;
  int32_t is_term;
} OpwrightExtent;

typedef struct {
  const OpwrightExtent* extents;
  size_t rank;
} OpwrightShape;

typedef enum {
  OPWRIGHT_SUM = 0,
  OPWRIGHT_DIFFERENCE = 1,
  OPWRIGHT_PRODUCT = 2,
  OPWRIGHT_FLOOR_DIV = 3,
  OPWRIGHT_CEIL_DIV = 4,
  OPWRIGHT_MIN = 5,
  OPWRIGHT_MAX = 6
} OpwrightExtentOp;

typedef struct OpwrightShapeCall {
  size_t size;
  OpwrightValues attributes; /* Without those that come from a shape. */
  /* The shape of each input, which is empty if the input is left out. */
  const OpwrightShape* inputs;
  size_t input_count;
  /* The values of each shape input. */
  const OpwrightShape* shape_inputs;
  size_t shape_input_count;
  size_t output_count;
  void* host;
  OpwrightStatus (*apply)(void* host, OpwrightExtentOp op, OpwrightExtent a, OpwrightExtent b,
                          OpwrightExtent* result, OpwrightError* error);
  /* An output that is not set keeps what the spec says of it. */
  OpwrightStatus (*set_output)(void* host, size_t output, OpwrightShape shape,
                               OpwrightError* error);
} OpwrightShapeCall;

/* ---- The table ---- */

/* Any member but `size` may be zero. */
typedef struct {
  size_t size;
  const OpwrightDeviceCode* cpu;
  const OpwrightDeviceCode* cuda;
  /* Gives the extents that the spec has no rule for. */
  OpwrightStatus (*infer_shapes)(const OpwrightShapeCall* call, OpwrightError* error);
  /* Computes the right answer for tests, on the CPU. The outputs are linear, and those of a
   * floating-point type are float64. Without it, the CPU code is the reference. */
  OpwrightStatus (*reference)(const OpwrightBoundCall* call, OpwrightError* error);
  /* Narrows the interval [range[0], range[1]) from which tests draw an input's values. Both are NaN
   * on entry, and stay so for an input that may take any value. */
  OpwrightStatus (*input_range)(const OpwrightBoundCall* call, size_t input, double range[2],
                                OpwrightError* error);
  const char* const* tunable_names;
  size_t tunable_count;
  /* Nonzero if the fastest candidate depends on the inputs' values. TensorRT times its tactics on
   * arbitrary values, so it is then offered only the default. */
  int32_t timing_depends_on_values;
} OpwrightOperator;

#define OPWRIGHT_LIBRARY_SIGNATURE "opwright operator table"

typedef struct {
  const char* signature; /* OPWRIGHT_LIBRARY_SIGNATURE. It alone comes before `size`. */
  size_t size;
  /* PyTorch's namespace for the operators, and the ONNX domain of those whose spec names none. */
  const char* name;
  OpwrightText spec;
  const char* spec_file; /* Tests look for reference scripts beside it. It may be null. */
  const OpwrightOperator* const* operators; /* One for each in the spec, in that order. */
  size_t operator_count;
} OpwrightLibrary;

/* The one function that a library exports. It returns null if it cannot make its table. */
OPWRIGHT_API const OpwrightLibrary* opwright_library(void);

#ifdef __cplusplus
}
#endif

#endif
