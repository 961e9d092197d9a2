// `opwright test --host onnxruntime`: each case becomes a model, which a real runtime runs.

#include <fmt/ranges.h>

#include <future>
#include <list>

#include "opwright/plan_cache.hpp"
#include "spec/attribute_values.hpp"
#include "spec/types.hpp"
#include "testing/data.hpp"
#include "testing/graph.hpp"
#include "testing/hosts.hpp"
#include "testing/onnxruntime/one_node_model.hpp"
#include "testing/onnxruntime/session.hpp"
#include "testing/rig.hpp"
#include "testing/trial.hpp"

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

// A session of a model of one node.
class SessionKernel final : public Kernel {
 public:
  SessionKernel(const Ort::SessionOptions& options, OpSpec spec, Call call)
      : spec_(std::move(spec)), call_(std::move(call)), input_count_(std::ssize(call_.inputs)) {
    make_shape_inputs_tensors();
    const std::string model = one_node_model(spec_, call_);
    as_refusal([&] {
      session_ = Ort::Session(Runtime::get().environment(), model.data(), model.size(), options);
    });
  }

  std::string policy() const override { return {}; }

  // With no `outputs`, the runtime allocates them.
  void run(Views inputs, Views outputs, const Context& /*context*/) const override {
    as_refusal([&] {
      std::vector<TensorView> all(inputs.begin(), inputs.begin() + input_count_);
      all.insert(all.end(), shape_inputs_.begin(), shape_inputs_.end());
      const Bindings fed(spec_.inputs, call_.inputs, all);
      const bool is_sized = !call_.sized_axes.empty();
      Bindings filled(spec_.outputs, call_.outputs, is_sized ? Views() : outputs);
      session_.Run(Ort::RunOptions(), fed.names.data(), fed.values.data(), fed.values.size(),
                   filled.names.data(), filled.values.data(), filled.values.size());
      if (is_sized) copy_sized(filled, outputs);
    });
  }

 private:
  // To a model, they are inputs like any other.
  void make_shape_inputs_tensors() {
    for (const AttributeSpec* input : shape_inputs_of(spec_)) {
      const auto given = call_.attributes.extract(input->name);
      if (!given) continue;
      const Tensor& values = shape_inputs_.emplace_back(tensor_of(
          convert_attribute(*input, given.mapped()), input->dtype.value_or(DType::int64)));
      spec_.inputs.push_back({.name = input->name});
      call_.inputs.emplace_back(values);
    }
  }

  // The runtime has allocated the outputs, on the CPU, and their shapes must agree with their
  // sizes.
  void copy_sized(const Bindings& filled, Views outputs) const {
    std::vector<TensorView> got(outputs.size());
    std::vector<TensorView> at_bounds(outputs.size());
    for (std::size_t i = 0, next = 0; i < got.size(); ++i) {
      if (!call_.outputs[i]) continue;
      got[i] = view_of(filled.values[next++].GetConst(), spec_.outputs[i].name);
      at_bounds[i] = {got[i].data, outputs[i]};
    }
    const std::vector<TensorView> wanted = trim_outputs(call_, at_bounds);
    for (std::size_t i = 0; i < got.size(); ++i) {
      if (!call_.outputs[i]) continue;
      if (got[i].shape != wanted[i].shape) {
        fail(ErrorKind::device, "output '{}' is {}, but its size says {}", spec_.outputs[i].name,
             to_string(got[i].shape), to_string(wanted[i].shape));
      }
      copy_bytes(outputs[i].data, outputs[i].device, got[i].data, Device::cpu(),
                 got[i].storage_bytes());
    }
  }

  static void as_refusal(const auto& body) {
    try {
      body();
    } catch (const Ort::Exception& error) {
      refuse("{}", error.what());
    }
  }

  OpSpec spec_;
  Call call_;
  std::ptrdiff_t input_count_;
  std::vector<Tensor> shape_inputs_;
  mutable Ort::Session session_{nullptr};
};

Ort::SessionOptions options_for(const Ort::SessionOptions& with_library, Device device,
                                const CudaSettings& settings = {}) {
  Ort::SessionOptions options = with_library.Clone();
  if (device.is_cuda()) add_cuda_provider(options, settings);
  return options;
}

// A case that the spec accepts, in each of the ways that an application may run a session.
class Attempt {
 public:
  Attempt(const Ort::SessionOptions& with_library, const Operator& op, const Case& test,
          Device device)
      : with_library_(with_library), trial_(op, test), device_(device) {}

  void run(Outcome& outcome) {
    const auto passes = [&](const char* way, const auto& verdict) {
      outcome.policy = way;
      outcome.failure = verdict();
      return outcome.failure.empty();
    };
    if (trial_.test().error) return expect_refusal(outcome);
    const Plan plain = load({});
    if (!passes("one run", [&] { return run_alone(plain); })) return;
    if (!passes("runs from several threads", [&] { return run_in_threads(plain); })) return;
    if (!device_.is_cuda()) return;
    const auto stream = gpu::make_stream(device_.index);
    if (!passes("user_compute_stream", [&] { return run_alone(load({.stream = stream.get()})); }))
      return;
    // The runtime has to wait for a size that depends on data, which a capture forbids.
    if (!trial_.call().sized_axes.empty()) return;
    passes("enable_cuda_graph", [&] { return run_alone(load({.captures_graph = true}), 3); });
  }

 private:
  Plan load(const CudaSettings& settings) const {
    Ort::SessionOptions options = options_for(with_library_, device_, settings);
    // Otherwise an operator with no CUDA kernel would pass on the CPU.
    if (device_.is_cuda()) options.AddConfigEntry("session.disable_cpu_ep_fallback", "1");
    // The library fills in the defaults.
    const Call written{trial_.call().inputs, trial_.call().outputs, trial_.test().attributes,
                       trial_.call().sized_axes};
    const OpSpec& spec = trial_.op().spec();
    return {spec, trial_.call(), device_, std::make_unique<SessionKernel>(options, spec, written)};
  }

  // The outputs are poisoned before each run, so a graph's replays must write them again.
  std::string run_alone(const Plan& plan, int runs = 1) {
    Rig rig(trial_, plan);
    for (int i = 0; i < runs; ++i) {
      rig.run(plan);
      if (std::string failure = rig.verdict(); !failure.empty()) return failure;
    }
    return {};
  }

  std::string run_in_threads(const Plan& plan) {
    constexpr int kThreads = 3;
    constexpr int kRuns = 2;
    std::list<Rig> rigs;
    for (int i = 0; i < kThreads; ++i) rigs.emplace_back(trial_, plan).reset(plan);
    std::list<std::future<void>> threads;
    for (const Rig& rig : rigs) {
      threads.push_back(std::async(std::launch::async, [&] {
        for (int i = 0; i < kRuns; ++i) rig.launch(plan);
      }));
    }
    for (std::future<void>& thread : threads) thread.get();
    for (const Rig& rig : rigs) {
      if (std::string failure = rig.verdict(); !failure.empty()) return failure;
    }
    return {};
  }

  // What a GPU kernel finds wrong with its data is logged at the next run on that stream.
  void expect_refusal(Outcome& outcome) {
    // They are kept, so that no later case gets a stream on which a report is waiting.
    static auto& streams = *new std::vector<std::shared_ptr<CUstream_st>>;
    const Plan plan = load(
        {.stream = device_.is_cuda() ? streams.emplace_back(gpu::make_stream(device_.index)).get()
                                     : nullptr});
    Rig rig(trial_, plan);
    try {
      rig.run(plan);
      Runtime::get().take_errors();
      rig.run(plan);
      if (const auto errors = Runtime::get().take_errors(); !errors.empty())
        refuse("{}", fmt::join(errors, "; "));
      outcome.failure = fmt::format("the call should be refused because of '{}', but it ran",
                                    *trial_.test().error);
    } catch (const Error&) {
      outcome.failure = rig.damage();
      if (outcome.failure.empty()) throw;
    }
  }

  const Ort::SessionOptions& with_library_;
  Trial trial_;
  Device device_;
};

// ONNX has no strides, so a case keeps its values and loses its memory format.
Case made_linear(Case test) {
  for (CaseInput& input : test.inputs) input.desc = {input.desc.dtype, input.desc.shape};
  return test;
}

// Empty if the case can be run.
std::string reason_to_skip(const OpSpec& spec, const Case& test, Device device) {
  if (device.is_cuda() && !Runtime::has_cuda_provider())
    return "this ONNX Runtime has no CUDA provider; pass --device cpu";
  const auto is_strings = [](const AttributeSpec& attribute) {
    return !attribute.dtype && attribute.shape;
  };
  if (runtime_minor() < 25 && std::ranges::any_of(spec.attributes, is_strings))
    return "a list of strings needs ONNX Runtime 1.25 or later";
  for (const auto& [name, value] : test.attributes) {
    if (test.error && find_named(spec.attributes, name) == nullptr)
      return fmt::format("{}: ONNX Runtime does not show a library stray attributes", test.name);
  }
  return {};
}

// A call that the spec refuses must be refused by the library, so we make it all the same.
void make_bad_call(const Ort::SessionOptions& options, const OpSpec& spec, const Case& test,
                   Device device) {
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
  SessionKernel(options_for(options, device), spec, call).run(views_of(inputs), {}, {});
}

Outcome run_in(const Ort::SessionOptions& options, const Operator& op, const Case& test,
               Device device) {
  if (std::string reason = reason_to_skip(op.spec(), test, device); !reason.empty())
    return {.name = test.name, .skipped = std::move(reason)};
  return attempt_case(test, [&](Outcome& outcome) {
    if (!test.error || try_to_bind(op, test))
      return Attempt(options, op, test, device).run(outcome);
    make_bad_call(options, op.spec(), test, device);
    outcome.failure = fmt::format("the library should refuse the call for '{}'", *test.error);
  });
}

CaseRunner open(const fs::path& library) {
  Runtime::get();
  const fs::path path =
      library.empty() ? own_library_folder() / "libopwright_onnxruntime.so" : fs::absolute(library);
  const auto options = std::make_shared<Ort::SessionOptions>();
  try {
    options->RegisterCustomOpsLibrary(path.c_str());
  } catch (const Ort::Exception& error) {
    fail(ErrorKind::unreadable, "{}", error.what());
  }
  // So that a wrong inferred shape fails the case.
  options->AddConfigEntry("session.strict_shape_type_inference", "1");
  return [options](const Operator& op, const Case& test, Device device) {
    return run_in(*options, op, made_linear(test), device);
  };
}

const HostRegistration kRegistration("onnxruntime", open);

}  // namespace
}  // namespace opwright::onnxruntime
