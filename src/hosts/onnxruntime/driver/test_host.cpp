// `opwright test --host onnxruntime`: each case becomes a model, which a real runtime runs.

#include <algorithm>

#include "harness/data.hpp"
#include "harness/hosts.hpp"
#include "harness/trial.hpp"
#include "hosts/onnxruntime/driver/load_runtime.hpp"
#include "hosts/onnxruntime/driver/one_node_model.hpp"
#include "hosts/onnxruntime/runtime.hpp"
#include "spec/types.hpp"

namespace opwright::onnxruntime {
namespace {

namespace fs = std::filesystem;

// The tensors that a session is fed or fills, in memory that stays the caller's.
struct Bindings {
  Bindings(const std::vector<TensorSpec>& tensors,
           const std::vector<std::optional<TensorDesc>>& descs, Views views) {
    for (std::size_t i = 0; i < descs.size(); ++i) {
      if (!descs[i]) continue;
      names.push_back(tensors[i].name.c_str());
      values.push_back(views.empty() ? Ort::Value(nullptr) : borrow(views[i]));
    }
  }

  static Ort::Value borrow(const TensorView& view) {
    const Ort::MemoryInfo memory(view.device.is_cuda() ? "Cuda" : "Cpu", OrtDeviceAllocator,
                                 view.device.index, OrtMemTypeDefault);
    return Ort::Value::CreateTensor(memory, view.data, view.storage_bytes(), view.shape.data(),
                                    view.rank(), to_onnx(view.dtype));
  }

  std::vector<const char*> names;
  std::vector<Ort::Value> values;
};

struct Runtime {
  explicit Runtime(const fs::path& library) {
    options.RegisterCustomOpsLibrary(library.c_str());
    // So that a wrong inferred shape fails the case.
    options.AddConfigEntry("session.strict_shape_type_inference", "1");
  }

  // Failures come back as errors, and need not be logged too.
  Ort::Env environment{ORT_LOGGING_LEVEL_FATAL, "opwright"};
  Ort::SessionOptions options;
};

// Each run loads the model anew, as loading may be what refuses it.
class SessionKernel final : public Kernel {
 public:
  SessionKernel(const Runtime& runtime, const OpSpec& spec, Call call, Device device)
      : runtime_(runtime), spec_(spec), call_(std::move(call)), device_(device) {}

  std::string policy() const override { return {}; }

  // With no `outputs`, the runtime allocates them.
  void run(Views inputs, Views outputs, const Context& /*context*/) const override {
    try {
      Ort::SessionOptions options = runtime_.options.Clone();
      if (device_.is_cuda()) options.AppendExecutionProvider_CUDA(OrtCUDAProviderOptions());
      const std::string model = one_node_model(spec_, call_);
      Ort::Session session(runtime_.environment, model.data(), model.size(), options);
      const Bindings fed(spec_.inputs, call_.inputs, inputs);
      Bindings filled(spec_.outputs, call_.outputs, outputs);
      session.Run(Ort::RunOptions(), fed.names.data(), fed.values.data(), fed.values.size(),
                  filled.names.data(), filled.values.data(), filled.values.size());
    } catch (const Ort::Exception& error) {
      refuse("{}", error.what());
    }
  }

 private:
  const Runtime& runtime_;
  const OpSpec& spec_;
  Call call_;
  Device device_;
};

// ONNX has no strides, so a case keeps its values and loses its memory format.
Case made_linear(Case test) {
  for (CaseInput& input : test.inputs) input.desc = {input.desc.dtype, input.desc.shape};
  return test;
}

// Empty if the case can be run.
std::string reason_to_skip(const OpSpec& spec, const Case& test, Device device) {
  if (device.is_cuda() && std::ranges::count(Ort::GetAvailableProviders(), kCudaProvider) == 0)
    return "this ONNX Runtime has no CUDA provider; pass --device cpu";
  for (const auto& [name, value] : test.attributes) {
    if (test.error && find_named(spec.attributes, name) == nullptr)
      return fmt::format("{}: ONNX Runtime does not show a library stray attributes", test.name);
  }
  return {};
}

// A call that the spec refuses must be refused by the library, so we make it all the same.
void make_bad_call(const Runtime& runtime, const OpSpec& spec, const Case& test, Device device) {
  Call call{.attributes = test.attributes};
  call.inputs.resize(spec.inputs.size());
  std::vector<Tensor> inputs(spec.inputs.size());
  for (const CaseInput& input : test.inputs) {
    const std::size_t i = input_position(spec, input.name);
    call.inputs[i] = inputs[i] = copy_to(device, uniform_tensor(input.desc, Random(test.seed)));
  }
  InputTypes first_type;
  if (!call.inputs.empty() && call.inputs[0]) first_type = {inputs[0].dtype};
  const std::vector<OutputType> types = infer_types(spec, first_type);
  for (std::size_t i = 0; i < types.size(); ++i) {
    call.outputs.emplace_back();
    if (!spec.outputs[i].optional) call.outputs[i].emplace(types[i].dtype, Dims());
  }
  SessionKernel(runtime, spec, call, device).run(views_of(inputs), {}, {});
}

Outcome run_in(const Runtime& runtime, const Operator& op, const Case& test, Device device) {
  if (std::string reason = reason_to_skip(op.spec(), test, device); !reason.empty())
    return {.name = test.name, .skipped = std::move(reason)};
  if (test.error && !try_to_bind(op, test)) {
    return attempt_case(test, [&](Outcome& outcome) {
      make_bad_call(runtime, op.spec(), test, device);
      outcome.failure = fmt::format("the library should refuse the call for '{}'", *test.error);
    });
  }
  return run_case(op, test, device, [&](const Operator&, const Call& call, const Target&) {
    // The library fills in the defaults.
    const Call written{call.inputs, call.outputs, test.attributes};
    return Plan(op.spec(), call, device,
                std::make_unique<SessionKernel>(runtime, op.spec(), written, device));
  });
}

CaseRunner open(const fs::path& library) {
  attach_to(load_runtime());
  try {
    const auto runtime = std::make_shared<const Runtime>(
        library.empty() ? own_library_folder() / "libopwright_onnxruntime.so"
                        : fs::absolute(library));
    return [runtime](const Operator& op, const Case& test, Device device) {
      return run_in(*runtime, op, made_linear(test), device);
    };
  } catch (const Ort::Exception& error) {
    fail(ErrorKind::unreadable, "{}", error.what());
  }
}

const HostRegistration kRegistration("onnxruntime", open);

}  // namespace
}  // namespace opwright::onnxruntime
