// The Python module `harness`: the case runner, with a Python function as its host.

#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "core/dlpack.hpp"
#include "core/fail.hpp"
#include "spec/spec.hpp"
#include "testing/runner.hpp"
#include "testing/suite.hpp"

namespace opwright {
namespace {

namespace nb = nanobind;

// Each as an object that has DLPack, or None.
nb::list to_arrays(const std::vector<std::optional<TensorDesc>>& descs, Views views) {
  nb::list arrays;
  for (std::size_t i = 0; i < descs.size(); ++i) {
    if (!descs[i]) {
      arrays.append(nb::none());
      continue;
    }
    const DLTensor tensor = to_dlpack(views[i], views[i].device);
    const std::vector<std::size_t> shape(views[i].shape.begin(), views[i].shape.end());
    arrays.append(nb::cast(
        nb::ndarray<nb::array_api>(views[i].data, shape.size(), shape.data(), {}, tensor.strides,
                                   {tensor.dtype.code, tensor.dtype.bits, 1},
                                   tensor.device.device_type, tensor.device.device_id),
        nb::rv_policy::reference));
  }
  return arrays;
}

// Calls `host(name, inputs, attributes, outputs)`, whose ValueError is a refusal.
class PythonKernel final : public Kernel {
 public:
  PythonKernel(nb::handle host, std::string name, Call call)
      : host_(host), name_(std::move(name)), call_(std::move(call)) {}

  std::string policy() const override { return "python"; }

  void run(Views inputs, Views outputs, const Context& /*context*/) const override {
    std::map<std::string, Attribute::Value> attributes;
    for (const auto& [name, attribute] : call_.attributes) attributes[name] = attribute.value();
    try {
      host_(name_, to_arrays(call_.inputs, inputs), attributes, to_arrays(call_.outputs, outputs));
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_ValueError)) throw;
      refuse("{}", nb::str(error.value()).c_str());
    }
  }

 private:
  nb::handle host_;
  std::string name_;
  Call call_;
};

// A call that breaks the spec never reaches the host through `run_case`, which binds it first.
Outcome offer_unbound(const Operator& op, const Case& test, Device device, nb::handle host) {
  return attempt_case(test, [&](Outcome& outcome) {
    Call call{.attributes = test.attributes};
    call.inputs.resize(op.spec().inputs.size());
    std::vector<Tensor> inputs(call.inputs.size());
    for (const CaseInput& input : test.inputs) {
      const std::size_t position = input_position(op.spec(), input.name);
      call.inputs[position] = input.desc;
      inputs[position] = copy_to(device, input.data ? input.data() : Tensor(input.desc));
    }
    PythonKernel(host, op.name(), call).run(views_of(inputs), {}, {});
    outcome.failure = "the call should be refused, but it ran";
  });
}

// The failure of each case by its name, and "" for one that passed.
std::map<std::string, std::string> run_cases(const std::string& file, bool on_gpu,
                                             nb::handle host) {
  const auto plan = [&](const Operator& op, const Call& call, const Target& target) {
    return Plan(op.spec(), call, target.device,
                std::make_unique<PythonKernel>(host, op.name(), call));
  };
  const Device device = on_gpu ? Device::cuda() : Device::cpu();
  const Suite suite = load_suite(file, "");
  std::map<std::string, std::string> failures;
  for (const Case& test : suite.cases) {
    failures[test.name] = test.error ? offer_unbound(suite.op, test, device, host).failure
                                     : run_case(suite.op, test, device, plan).failure;
  }
  return failures;
}

}  // namespace
}  // namespace opwright

NB_MODULE(harness, module) {
  module.def("run_cases", opwright::run_cases);
  module.def("type_code", [](const nanobind::ndarray<>& array) { return array.dtype().code; });
}
