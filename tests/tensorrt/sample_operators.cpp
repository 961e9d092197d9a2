#include "tensorrt/sample_operators.hpp"

#include <cmath>
#include <numeric>

#include "formats/spec_file.hpp"
#include "opwright/sdk/elements.hpp"
#include "planners.hpp"

namespace opwright::tensorrt {
namespace {

constexpr const char* kWeigh = R"(
Weigh:
  plugin_type: IPluginV2IOExt
  inputs: {input.3: {shape: -1x5x2x3}}
  outputs: {y: {shape: -1x5x2x3}}
  support_format_combination:
    [float32+float32, float32:CHW32+float32, float16:CHW2+float16:HWC16, float16:CHW4+float16:HWC8,
     int8:CHW4+int8:CHW32]
  attributes:
    a.f64: {datatype: float64}
    f32: {datatype: float32}
    f16: {datatype: float16}
    i32: {datatype: "int32[2]"}
    i16: {datatype: int16, default_value: 1}
    i8: {datatype: int8}
    text: {datatype: "char[]"}
)";

// It repeats its input, and with `fault` breaks one of a plugin's duties.
constexpr const char* kStretch = R"(
name: Stretch
namespace: sample
version: "3"
inputs: {x: {type: float32, shape: [N]}}
outputs: {y: {type: float32, shape: [N * times], in_place: x}}
attributes:
  times: {type: int32, min: 1}
  fault: {type: string, values: [none, overrun, input, throw, unwritten, nan, forgotten],
          default: none}
)";

// Its first inputs take any type.
constexpr const char* kMany = R"(
name: Many
inputs: {a: {}, b: {}, c: {}, d: {}, e: {}, f: {}, g: {}, h: {}, i: {}, j: {}, k: {shape: [2]}}
outputs: {y: {like: a}}
)";

// The input, repeated as far as the output goes, times the sum of all the attributes.
void compute(const Call& call, Views inputs, Views outputs) {
  double weight = 0;
  for (const auto& [name, value] : call.attributes) {
    if (const auto* list = std::get_if<std::vector<std::int64_t>>(&value.value())) {
      weight += std::accumulate(list->begin(), list->end(), 0.0);
    } else {
      const auto* text = std::get_if<std::string>(&value.value());
      weight += text != nullptr ? static_cast<double>(text->size()) : value.as_float();
    }
  }
  std::vector<double> x(inputs[0].element_count());
  std::vector<double> y(outputs[0].element_count());
  read_elements(inputs[0], 0, x);
  for (std::size_t i = 0; i < y.size(); ++i) y[i] = weight * x[i % x.size()];
  write_elements(outputs[0], 0, y);
}

class SampleKernel final : public Kernel {
 public:
  explicit SampleKernel(Call call) : call_(std::move(call)) {}
  std::string policy() const override { return {}; }

  void run(Views inputs, Views outputs, const Context& /*context*/) const override {
    const auto found = call_.attributes.find("fault");
    const std::string fault = found == call_.attributes.end() ? "" : found->second.as_string();
    if (fault != "unwritten") compute(call_, inputs, outputs);
    if (fault == "overrun") outputs[0].as<float>()[outputs[0].element_count()] = 0;
    if (fault == "input") inputs[0].as<float>()[0] = 7;
    if (fault == "nan") outputs[0].as<float>()[3] = NAN;
    if (fault == "throw") throw 7;
  }

 private:
  Call call_;
};

Operator sample(const char* spec) {
  const SpecFile file = read_specs("sample.yaml", spec);
  file.diagnostics.throw_errors();
  const PlanFunction plan = [](const Call& call, const Target&) -> std::unique_ptr<Kernel> {
    return std::make_unique<SampleKernel>(call);
  };
  return {std::make_shared<const OpSpec>(file.specs.at(0)),
          {.cpu = planning_with(plan), .reference = compute}};
}

}  // namespace

const std::vector<Operator>& sample_operators() {
  static const std::vector<Operator> operators = {sample(kWeigh), sample(kStretch), sample(kMany)};
  return operators;
}

}  // namespace opwright::tensorrt
