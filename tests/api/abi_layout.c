/* Libraries that are already built depend on these offsets. A new member goes at the end of its
 * struct and gets a new line here; no line may ever change. */

#include "opwright/abi.h"

#define AT(type, member, offset) \
  _Static_assert(offsetof(type, member) == (offset), #type "." #member " has moved")
#define FROZEN(type, bytes) _Static_assert(sizeof(type) == (bytes), #type " has changed")

FROZEN(OpwrightError, 2048);
FROZEN(OpwrightText, 16);
FROZEN(OpwrightValue, 32);
FROZEN(OpwrightValues, 16);
FROZEN(OpwrightThreads, 24);
FROZEN(OpwrightFaultFlag, 16);
FROZEN(OpwrightExtent, 16);
FROZEN(OpwrightShape, 16);

AT(OpwrightTensor, view, 8);
AT(OpwrightTensor, lanes, 56);
AT(OpwrightTensor, vector_axis, 60);
AT(OpwrightTensor, scale, 64);

AT(OpwrightBoundCall, inputs, 8);
AT(OpwrightBoundCall, input_count, 16);
AT(OpwrightBoundCall, outputs, 24);
AT(OpwrightBoundCall, output_count, 32);
AT(OpwrightBoundCall, attributes, 40);

AT(OpwrightRun, inputs, 8);
AT(OpwrightRun, outputs, 16);
AT(OpwrightRun, device, 24);
AT(OpwrightRun, stream, 32);
AT(OpwrightRun, workspace, 40);
AT(OpwrightRun, workspace_size, 48);
AT(OpwrightRun, threads, 56);
AT(OpwrightRun, fault_flag, 64);

AT(OpwrightPlanRequest, call, 8);
AT(OpwrightPlanRequest, tunables, 16);
AT(OpwrightPlanRequest, threads, 32);

AT(OpwrightPlanResult, plan, 8);
AT(OpwrightPlanResult, workspace_size, 16);
AT(OpwrightPlanResult, policy, 24);

AT(OpwrightDeviceCode, create_instance, 8);
AT(OpwrightDeviceCode, destroy_instance, 16);
AT(OpwrightDeviceCode, list_candidates, 24);
AT(OpwrightDeviceCode, workspace_bound, 32);
AT(OpwrightDeviceCode, create_plan, 40);
AT(OpwrightDeviceCode, destroy_plan, 48);
AT(OpwrightDeviceCode, run, 56);

AT(OpwrightShapeCall, attributes, 8);
AT(OpwrightShapeCall, inputs, 24);
AT(OpwrightShapeCall, input_count, 32);
AT(OpwrightShapeCall, shape_inputs, 40);
AT(OpwrightShapeCall, shape_input_count, 48);
AT(OpwrightShapeCall, output_count, 56);
AT(OpwrightShapeCall, host, 64);
AT(OpwrightShapeCall, apply, 72);
AT(OpwrightShapeCall, set_output, 80);

AT(OpwrightOperator, cpu, 8);
AT(OpwrightOperator, cuda, 16);
AT(OpwrightOperator, infer_shapes, 24);
AT(OpwrightOperator, reference, 32);
AT(OpwrightOperator, input_range, 40);
AT(OpwrightOperator, tunable_names, 48);
AT(OpwrightOperator, tunable_count, 56);
AT(OpwrightOperator, timing_depends_on_values, 64);

AT(OpwrightLibrary, size, 8);
AT(OpwrightLibrary, name, 16);
AT(OpwrightLibrary, spec, 24);
AT(OpwrightLibrary, spec_file, 40);
AT(OpwrightLibrary, operators, 48);
AT(OpwrightLibrary, operator_count, 56);
