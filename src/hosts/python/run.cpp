#include "hosts/python/run.hpp"

#include <memory>
#include <set>

#include "core/fail.hpp"
#include "core/gpu.hpp"
#include "hosts/python/values.hpp"
#include "opwright/sdk/workspace.hpp"
#include "spec/variadic.hpp"

namespace opwright::python {
namespace {

// An operator that has this attribute follows the array library's own switch.
constexpr std::string_view kDeterministic = "deterministic";

// The GIL guards it.
std::set<int> used_gpus;

PlanCache& plans() {
  static PlanCache cache;
  return cache;
}

// One call, which keeps alive the arrays that it makes.
class Run {
 public:
  Run(const Function& function, const ArrayLibrary& library, const nb::tuple& arguments, Node* node)
      : function_(function),
        library_(library),
        arguments_(arguments),
        node_(node),
        arrays_(function.tensors(arguments)) {}

  nb::object operator()() {
    view_inputs();
    const Plan plan = find_plan();
    Context context{.stream = checked_stream()};
    copy_inputs_that_differ(plan.call());
    nb::list results = allocate_outputs(plan.call());
    context.workspace = allocate_workspace(plan.workspace_size());
    if (!device_.is_cuda()) context.threads = &library_.threads();
    {
      const nb::gil_scoped_release released;
      plan.run(inputs_, outputs_, context);
      if (!plan.call().sized_axes.empty())
        outputs_ = trim_outputs(plan.call(), outputs_, context.stream);
    }
    if (!plan.call().sized_axes.empty()) trim(plan.call(), results);
    return spec().outputs.size() == 1 ? nb::object(results[0]) : nb::object(results);
  }

 private:
  const OpSpec& spec() const { return function_.spec(); }

  void view_inputs() {
    inputs_.resize(arrays_.size());
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const nb::handle array = arrays_[i];
      if (array.is_none()) continue;
      try {
        inputs_[i] = library_.view(array);
        if (!first_input_.is_valid()) {
          first_input_ = array;
          device_ = inputs_[i].device;
        }
        if (inputs_[i].device == device_) continue;
        refuse("it is on {}, but the first input is on {}", to_string(inputs_[i].device),
               to_string(device_));
      } catch (const Error& error) {
        fail(error.kind(), "{}: input '{}': {}", spec().name,
             with_input_count(spec(), arrays_.size()).inputs[i].name, error.what());
      }
    }
    if (!first_input_.is_valid()) refuse("{}: it needs an input to tell the device", spec().name);
  }

  Plan find_plan() const {
    const bool is_deterministic =
        find_named(spec().attributes, kDeterministic) != nullptr && library_.is_deterministic();
    const int threads = device_.is_cuda() ? 0 : library_.threads().size();
    if (node_ != nullptr) {
      return node_->instance(device_, is_deterministic)
          .plan_for({.inputs = inputs_,
                     .shape_inputs = function_.shape_inputs(arguments_),
                     .optional_outputs = function_.optional_outputs(arguments_),
                     .threads = threads,
                     .copies_inputs = true});
    }
    std::vector<NamedAttribute> attributes = function_.attributes(arguments_, library_);
    if (is_deterministic) {
      std::erase_if(attributes, [](const auto& given) { return given.name == kDeterministic; });
      static const NamedAttribute kSet{kDeterministic, 1};
      attributes.push_back(kSet);
    }
    return plans().plan_for({.op = function_.op(),
                             .inputs = inputs_,
                             .attributes = attributes,
                             .optional_outputs = function_.optional_outputs(arguments_),
                             .device = device_,
                             .threads = threads,
                             .copies_inputs = true});
  }

  Stream checked_stream() const {
    if (!device_.is_cuda()) return nullptr;
    used_gpus.insert(device_.index);
    Stream stream = library_.current_stream(device_);
    try {
      gpu::throw_reported_fault(device_.index, stream);
    } catch (const Error& error) {
      fail(error.kind(), "in an earlier call on this stream, {}", error.what());
    }
    return stream;
  }

  void copy_inputs_that_differ(const Call& call) {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const std::optional<TensorDesc>& desc = call.inputs[i];
      if (!desc || inputs_[i].has_strides(desc->strides)) continue;
      const nb::object& copy = copies_.emplace_back(library_.empty(first_input_, *desc));
      copy[nb::ellipsis()] = arrays_[i];
      inputs_[i] = library_.view(copy);
    }
  }

  nb::list allocate_outputs(const Call& call) {
    nb::list arrays;
    outputs_.reserve(call.outputs.size());
    for (const std::optional<TensorDesc>& desc : call.outputs) {
      TensorView& view = outputs_.emplace_back();
      if (!desc) continue;
      const nb::object array = library_.empty(first_input_, *desc);
      view = library_.view(array);
      arrays.append(array);
    }
    return arrays;
  }

  // Every array library spells these views alike.
  void trim(const Call& call, nb::list& results) const {
    for (std::size_t i = 0, position = 0; i < outputs_.size(); ++i) {
      const std::optional<TensorDesc>& desc = call.outputs[i];
      if (!desc) continue;
      if (outputs_[i].shape != desc->shape) {
        const nb::object flat = results[position].attr("reshape")(-1);
        results[position] = flat[nb::slice(outputs_[i].element_count())].attr("reshape")(
            to_python(outputs_[i].shape));
      }
      ++position;
    }
  }

  std::span<std::byte> allocate_workspace(std::size_t size) {
    if (size == 0) return {};
    std::size_t room = size + kWorkspaceAlignment;
    const TensorDesc desc(DType::uint8, {static_cast<std::int64_t>(room)});
    workspace_ = library_.scratch(first_input_, device_, desc);
    void* start = workspace_.get();
    return {static_cast<std::byte*>(std::align(kWorkspaceAlignment, size, start, room)), size};
  }

  const Function& function_;
  const ArrayLibrary& library_;
  const nb::tuple& arguments_;
  Node* node_;
  std::vector<nb::handle> arrays_;
  nb::handle first_input_;
  Device device_;
  std::vector<TensorView> inputs_;
  std::vector<TensorView> outputs_;
  // Freed while a GPU may still use them, which is safe because allocators reuse in stream order.
  std::vector<nb::object> copies_;
  std::shared_ptr<void> workspace_;
};

}  // namespace

const Instance& Node::instance(Device device, bool is_deterministic) {
  const std::tuple key(device.kind, device.index, is_deterministic);
  if (const auto found = instances_.find(key); found != instances_.end()) return found->second;
  Attributes attributes = attributes_;
  if (is_deterministic) attributes[std::string(kDeterministic)] = 1;
  return instances_.try_emplace(key, op_, attributes, device).first->second;
}

nb::object run(const Function& function, const ArrayLibrary& library, const nb::tuple& arguments,
               Node* node) {
  return Run(function, library, arguments, node)();
}

void check_used_gpus() {
  const std::set<int> gpus = used_gpus;
  const nb::gil_scoped_release released;
  for (const int index : gpus) gpu::check_all_streams(index);
}

}  // namespace opwright::python
