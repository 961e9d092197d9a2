/* Operators with each special form of a spec. `doctor` runs none of them, so they have no code. */
#include "opwright/abi.h"

static const char kSpec[] =
    "operators:\n"
    "  - name: Join\n"
    "    types: {T: [float32, uint16, float8_e4m3fn, float8_e5m2]}\n"
    "    inputs: {parts: {type: T, shape: [N, _], variadic: true}}\n"
    "    outputs: {y: {type: T, shape: [N, 'sum(part[1] for part in parts)']}}\n"
    "  - name: Chain\n"
    "    inputs: {x: {type: float32}}\n"
    "    outputs: {y: {like: x, type: [float32, float16, float8_e5m2], type_from: to}}\n"
    "    attributes:\n"
    "      steps: {type: string, shape: [_], values: [abs, relu]}\n"
    "      to: {type: string, default: float32}\n"
    "  - name: Stretch\n"
    "    inputs: {x: {type: float32, shape: [H, W]}}\n"
    "    shape_inputs: {size: {type: int64, shape: [2], min: 1}}\n"
    "    outputs: {y: {type: float32, shape: ['size[0]', 'size[1]']}}\n"
    "  - name: Distinct\n"
    "    inputs: {x: {type: float32, shape: [H, W]}}\n"
    "    outputs:\n"
    "      y: {type: float32, shape: [count, W]}\n"
    "      count: {type: int32, shape: [], at_most: H}\n"
    "  - name: Linear\n"
    "    inputs: {x: {type: float32, shape: [N, K]}}\n"
    "    outputs: {y: {type: float32, shape: [N, C]}}\n"
    "    attributes: {weights: {type: float32, shape: [C, K]}}\n";

const OpwrightLibrary* opwright_library(void) {
  static const OpwrightOperator op = {.size = sizeof op};
  static const OpwrightOperator* const operators[] = {&op, &op, &op, &op, &op};
  static const OpwrightLibrary library = {.signature = OPWRIGHT_LIBRARY_SIGNATURE,
                                          .size = sizeof library,
                                          .name = "mine",
                                          .spec = {kSpec, sizeof kSpec - 1},
                                          .operators = operators,
                                          .operator_count = sizeof operators / sizeof *operators};
  return &library;
}
