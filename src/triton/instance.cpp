// Runs the machine code that Triton compiled when the library was built.

#include <fmt/ranges.h>

#include <bit>
#include <map>
#include <mutex>
#include <utility>

#include "core/abi_values.hpp"
#include "core/cuda_driver.hpp"
#include "core/fail.hpp"
#include "opwright/plugin_glue.hpp"
#include "opwright/sdk/cuda/check.hpp"
#include "opwright/sdk/gpu.hpp"
#include "spec/bind.hpp"
#include "spec/triton.hpp"
#include "triton/code.hpp"

namespace opwright::glue {
namespace {

// Every parameter fits in one, and a narrower one is read from its start.
using Word = std::uint64_t;
static_assert(std::endian::native == std::endian::little);

// Triton adds pointers to scratch memory after a function's own parameters: first that for the
// kernel, and in later versions that for its profiler.
constexpr std::size_t kAddedParameters = 2;

// A loaded cubin serves every context, and is kept as long as the library that holds it.
CUfunction load(const TritonBinary& binary, int device) {
  static std::mutex mutex;
  static auto* const loaded = new std::map<const TritonBinary*, CUkernel>;
  const std::lock_guard lock(mutex);
  const gpu::RelaxedCapture relaxed;
  CUkernel& kernel = (*loaded)[&binary];
  if (kernel == nullptr) {
    CUlibrary library = nullptr;
    gpu::check(OPWRIGHT_DRIVER(cuLibraryLoadData)(&library, binary.cubin, nullptr, nullptr, 0,
                                                  nullptr, nullptr, 0),
               "load a Triton kernel");
    gpu::check(OPWRIGHT_DRIVER(cuLibraryGetKernel)(&kernel, library, binary.entry),
               "load a Triton kernel");
  }
  // This also loads it onto the GPU, which the first launch would otherwise wait for.
  gpu::check(OPWRIGHT_DRIVER(cuKernelSetAttribute)(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                   binary.shared_bytes, kernel, device),
             "give a Triton kernel its shared memory");
  return reinterpret_cast<CUfunction>(kernel);
}

// From 9.0 on, Triton's code is for exactly one compute capability.
bool runs_on(const TritonBinary& binary, const gpu::Properties& gpu) {
  const int built = binary.compute_capability, here = gpu.compute_capability;
  return built == here || (built < 90 && built / 10 == here / 10 && built < here);
}

Word word_of(const TritonParameter& parameter, const Attribute& value) {
  if (parameter.dtype == DType::float32)
    return std::bit_cast<std::uint32_t>(static_cast<float>(value.as_float()));
  if (parameter.dtype == DType::float64) return std::bit_cast<Word>(value.as_float());
  if (parameter.dtype == DType::int32 && !std::in_range<std::int32_t>(value.as_int())) {
    refuse("{} is {}, which needs more than 32 bits; annotate that parameter with tl.int64",
           parameter.name, value.as_int());
  }
  return static_cast<Word>(value.as_int());
}

struct Variant {
  const TritonBinary* binary = nullptr;
  CUfunction function = nullptr;
};

class TritonPlan final : public AnyPlan {
 public:
  void run(const OpwrightRun& run, const Context& context) const override {
    if (grid[0] == 0 || grid[1] == 0 || grid[2] == 0) return;
    fmt::basic_memory_buffer<Word, 32> words;
    words.append(numbers);
    Word addresses = 0;
    for (const auto [word, is_input, tensor] : pointers)
      addresses |= words[word] =
          reinterpret_cast<Word>(is_input ? run.inputs[tensor] : run.outputs[tensor]);
    words[words.size() - kAddedParameters] = reinterpret_cast<Word>(context.workspace.data());
    fmt::basic_memory_buffer<void*, 32> arguments;
    for (Word& word : words) arguments.push_back(&word);

    const Variant& chosen = addresses % kTritonDivisor == 0 ? aligned : general;
    gpu::check(OPWRIGHT_DRIVER(cuLaunchKernel)(
                   chosen.function, grid[0], grid[1], grid[2], chosen.binary->threads, 1, 1,
                   chosen.binary->shared_bytes, context.stream, arguments.data(), nullptr),
               "launch a Triton kernel");
  }

  struct Pointer {
    std::size_t word;
    bool is_input;
    std::size_t tensor;
  };

  std::array<unsigned, 3> grid = {1, 1, 1};
  /// One for each parameter, of which a run fills in the pointers.
  std::vector<Word> numbers;
  std::vector<Pointer> pointers;
  Variant general;
  /// For pointers that are multiples of the divisor.
  Variant aligned;
};

class TritonInstance final : public AnyInstance {
 public:
  TritonInstance(const TritonCode& code, Device device)
      : AnyInstance(device), code_(code), spec_(code) {}

  std::vector<Tunables> candidates(const OpwrightBoundCall& call) const override {
    std::vector<Tunables> listed;
    for (const std::size_t config : usable_configs(types_of(CallPorts(call))))
      listed.push_back(listed.empty() ? Tunables() : spec_.kernel.configs[config]);
    return listed;
  }

  std::size_t workspace_bound(const OpwrightBoundCall& /*largest*/) const override { return 0; }

  std::unique_ptr<AnyPlan> plan(const OpwrightBoundCall& call,
                                const Target& target) const override {
    return naming_operator(spec_.op, [&] {
      return make_plan(CallPorts(call), from_abi(call.attributes), target.tunables);
    });
  }

 private:
  static std::string types_of(const CallPorts& ports) {
    TensorTypes types;
    for (const Ports* side : {&ports.in, &ports.out}) {
      for (std::size_t i = 0; i < side->views.size(); ++i)
        types.push_back(side->is_present[i] ? std::optional(side->views[i].dtype) : std::nullopt);
    }
    return to_string(types);
  }

  // The newest that this GPU can run and has the shared memory for.
  const TritonBinary* find(const std::string& types, std::size_t config,
                           bool is_specialized) const {
    const gpu::Properties& gpu = gpu::properties(device.index);
    const TritonBinary* best = nullptr;
    for (const TritonBinary& binary : code_.binaries) {
      if (binary.types == types && binary.config == config &&
          binary.is_specialized == is_specialized && runs_on(binary, gpu) &&
          binary.shared_bytes <= gpu.shared_bytes_per_block &&
          (best == nullptr || binary.compute_capability > best->compute_capability))
        best = &binary;
    }
    return best;
  }

  std::vector<std::size_t> usable_configs(const std::string& types) const {
    std::vector<std::size_t> usable;
    for (std::size_t config = 0; config < spec_.kernel.configs.size(); ++config) {
      if (find(types, config, false) != nullptr) usable.push_back(config);
    }
    if (!usable.empty()) return usable;
    fail(
        ErrorKind::unavailable,
        "no config of the Triton kernel both was compiled for this GPU and fits its shared memory; "
        "build with {} in CMAKE_CUDA_ARCHITECTURES",
        gpu::properties(device.index).compute_capability);
  }

  std::size_t choose_config(const std::string& types, const Tunables& wanted) const {
    const std::vector<std::size_t> usable = usable_configs(types);
    const auto found = std::ranges::find_if(usable, [&](std::size_t config) {
      return std::ranges::all_of(spec_.kernel.configs[config], [&](const auto& setting) {
        const auto asked = wanted.find(setting.first);
        return asked == wanted.end() || asked->second == setting.second;
      });
    });
    return found != usable.end() ? *found : usable.front();
  }

  // The names that the spec binds, and the outputs' shapes.
  Scope scope_of_call(const CallPorts& ports, const Attributes& values) const {
    const auto dims_of = [](const TensorView& view) {
      return DimList(view.shape.begin(), view.shape.end());
    };
    InputShapes inputs(ports.in.views.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (ports.in.is_present[i]) inputs[i] = dims_of(ports.in.views[i]);
    }
    Scope scope = opwright::infer_shapes(spec_.op, inputs, scope_of(values)).scope;
    for (std::size_t i = 0; i < ports.out.views.size(); ++i) {
      if (ports.out.is_present[i])
        scope.values.emplace(spec_.op.outputs[i].name, dims_of(ports.out.views[i]));
    }
    return scope;
  }

  static std::int64_t evaluate(const Scope& scope, const Rule& rule) {
    const std::optional<Dim> value = scope.integer(rule.expr);
    if (!value) refuse("{} depends on something that the call leaves out", to_string(rule.expr));
    return value->number();
  }

  void add_parameters(const CallPorts& ports, const Attributes& values, TritonPlan& plan) const {
    for (const TritonParameter& parameter : code_.parameters) {
      if (parameter.dtype) {
        plan.numbers.push_back(word_of(parameter, values.at(std::string(parameter.name))));
        continue;
      }
      const bool is_input = find_named(spec_.op.inputs, parameter.name) != nullptr;
      const std::size_t tensor =
          position_of(is_input ? spec_.op.inputs : spec_.op.outputs, parameter.name);
      // A tensor that is left out was compiled in as None.
      if (!(is_input ? ports.in : ports.out).is_present[tensor]) continue;
      plan.pointers.push_back({plan.numbers.size(), is_input, tensor});
      plan.numbers.push_back(0);
    }
    plan.numbers.resize(plan.numbers.size() + kAddedParameters);
  }

  std::unique_ptr<AnyPlan> make_plan(const CallPorts& ports, Attributes values,
                                     const Tunables& wanted) const {
    const TritonKernel& kernel = spec_.kernel;
    const std::string types = types_of(ports);
    const std::size_t config = choose_config(types, wanted);
    values.insert(kernel.configs[config].begin(), kernel.configs[config].end());
    Scope scope = scope_of_call(ports, values);
    for (const auto& [name, rule] : kernel.arguments) {
      const std::int64_t value = evaluate(scope, rule);
      scope.values[name] = Dim(value);
      values[name] = value;
    }

    auto plan = std::make_unique<TritonPlan>();
    std::size_t blocks = 1;
    for (std::size_t axis = 0; axis < kernel.grid.size(); ++axis) {
      const std::int64_t extent = evaluate(scope, kernel.grid[axis]);
      const std::int64_t most = axis == 0 ? INT32_MAX : UINT16_MAX;
      if (extent < 0 || extent > most)
        refuse("extent {} of the grid is {}, but CUDA takes 0 to {}", axis, extent, most);
      blocks *= plan->grid[axis] = static_cast<unsigned>(extent);
    }
    add_parameters(ports, values, *plan);

    const bool is_divisible = std::ranges::all_of(kernel.specialized, [&](const std::string& name) {
      return values.at(name).as_int() % kTritonDivisor == 0;
    });
    const TritonBinary* general = find(types, config, false);
    const TritonBinary* special = is_divisible ? find(types, config, true) : nullptr;
    plan->general = {general, load(*general, device.index)};
    plan->aligned =
        special != nullptr ? Variant{special, load(*special, device.index)} : plan->general;
    plan->workspace_size =
        blocks * std::max(general->scratch_bytes, plan->aligned.binary->scratch_bytes);
    for (const auto& [name, value] : kernel.configs[config])
      plan->policy +=
          fmt::format("{}{}={}", plan->policy.empty() ? "" : " ", name, to_string(value));
    return plan;
  }

  const TritonCode& code_;
  TritonSpec spec_;
};

}  // namespace

std::unique_ptr<AnyInstance> make_triton_instance(const TritonCode& code, Device device) {
  return std::make_unique<TritonInstance>(code, device);
}

}  // namespace opwright::glue
