// A library's side of abi.h, for operators that are written in C++.

#include <utility>

#include "core/abi_values.hpp"
#include "core/dlpack.hpp"
#include "core/status.hpp"
#include "expr/size_access.hpp"
#include "opwright/plugin_glue.hpp"

namespace opwright::glue {
namespace {

class HostThreads final : public ThreadPool {
 public:
  explicit HostThreads(const OpwrightThreads* threads) : threads_(threads) {}

  int size() const override { return threads_->count(threads_->pool); }
  void run(std::int64_t count, Task task, void* state) override {
    threads_->run(threads_->pool, count, task, state);
  }

 private:
  const OpwrightThreads* threads_;
};

class HostAlgebra final : public Algebra {
 public:
  explicit HostAlgebra(const OpwrightShapeCall& call) : call_(call) {}

  Dim apply(DimOp op, Dim a, Dim b) override {
    OpwrightExtent result{};
    call_checked(call_.apply, call_.host, static_cast<OpwrightExtentOp>(op), extent_of(a),
                 extent_of(b), &result);
    return dim_of(result);
  }

  std::vector<Sizes> sizes_of(const OpwrightShape* shapes, std::size_t count) {
    std::vector<Sizes> lists;
    for (const OpwrightShape& shape : std::span(shapes, count)) {
      Sizes& sizes = lists.emplace_back();
      for (const OpwrightExtent extent : std::span(shape.extents, shape.rank))
        sizes.push_back(SizeAccess::to_size(dim_of(extent), this));
    }
    return lists;
  }

  void set_output(std::size_t output, const Sizes& sizes) const {
    std::vector<OpwrightExtent> extents;
    for (const Size size : sizes) extents.push_back(extent_of(SizeAccess::to_dim(size)));
    call_checked(call_.set_output, call_.host, output,
                 OpwrightShape{extents.data(), extents.size()});
  }

 private:
  static OpwrightExtent extent_of(Dim dim) { return {dim.number(), dim.is_known() ? 0 : 1}; }
  static Dim dim_of(OpwrightExtent extent) {
    return extent.is_term != 0 ? Dim::term(extent.value) : Dim(extent.value);
  }

  const OpwrightShapeCall& call_;
};

std::vector<std::optional<TensorDesc>> descs_of(const Ports& ports) {
  std::vector<std::optional<TensorDesc>> descs(ports.views.size());
  for (std::size_t i = 0; i < descs.size(); ++i) {
    if (ports.is_present[i]) descs[i] = ports.views[i];
  }
  return descs;
}

const AnyInstance& instance_at(void* instance) { return *static_cast<AnyInstance*>(instance); }

OpwrightStatus list_candidates(void* instance, const OpwrightBoundCall* call,
                               void (*add)(void*, OpwrightValues), void* list,
                               OpwrightError* error) {
  return catching(error, [&] {
    for (const Tunables& tunables : instance_at(instance).candidates(*call))
      add(list, LentValues(tunables).get());
  });
}

OpwrightStatus workspace_bound(void* instance, const OpwrightBoundCall* largest, std::size_t* bytes,
                               OpwrightError* error) {
  return catching(error, [&] { *bytes = instance_at(instance).workspace_bound(*largest); });
}

OpwrightStatus create_plan(void* instance, const OpwrightPlanRequest* request,
                           OpwrightPlanResult* result, OpwrightError* error) {
  return catching(error, [&] {
    const AnyInstance& owner = instance_at(instance);
    std::unique_ptr<AnyPlan> plan =
        owner.plan(*request->call, {owner.device, from_abi(request->tunables), request->threads});
    result->workspace_size = plan->workspace_size;
    result->policy = plan->policy.c_str();
    result->plan = plan.release();
  });
}

OpwrightStatus run_plan(void* plan, const OpwrightRun* run, OpwrightError* error) {
  return catching(error, [&] {
    HostThreads threads(run->threads);
    static_cast<const AnyPlan*>(plan)->run(
        *run, {.stream = static_cast<Stream>(run->stream),
               .workspace = {static_cast<std::byte*>(run->workspace), run->workspace_size},
               .threads = run->threads != nullptr ? &threads : nullptr,
               .host = run});
  });
}

}  // namespace

std::optional<Attribute> find_value(OpwrightValues values, std::string_view name) {
  for (const OpwrightValue& value : std::span(values.items, values.count)) {
    if (value.name == name) return from_abi({&value, 1}).begin()->second;
  }
  return std::nullopt;
}

Ports::Ports(const OpwrightTensor* const* tensors, std::size_t count) {
  for (const OpwrightTensor* tensor : std::span(tensors, count)) {
    views.push_back(tensor != nullptr ? from_abi(*tensor) : TensorView());
    is_present.push_back(tensor != nullptr);
  }
}

void FunctionPlan::run(const OpwrightRun& run, const Context& context) const {
  // The memory is kept, so that only a thread's first run allocates. It is taken for the run, since
  // the function may call another operator.
  thread_local CallPorts kept;
  CallPorts ports = std::move(kept);
  ports = ports_;
  for (std::size_t i = 0; i < ports.in.views.size(); ++i)
    ports.in.views[i].data = const_cast<void*>(run.inputs[i]);
  for (std::size_t i = 0; i < ports.out.views.size(); ++i) ports.out.views[i].data = run.outputs[i];
  call(ports, context);
  kept = std::move(ports);
  if (device_.is_cuda()) check_launch();
}

OpwrightStatus create_instance(MakeInstance make, OpwrightValues attributes, DLDevice device,
                               void** instance, OpwrightError* error) {
  return catching(error, [&] { *instance = make(attributes, from_dlpack(device)).release(); });
}

OpwrightStatus infer_shapes(void (*function)(ShapeCall&, OpwrightValues),
                            const OpwrightShapeCall* call, OpwrightError* error) {
  return catching(error, [&] {
    HostAlgebra algebra(*call);
    ShapeCall shapes{.inputs = algebra.sizes_of(call->inputs, call->input_count),
                     .shape_inputs = algebra.sizes_of(call->shape_inputs, call->shape_input_count),
                     .outputs = std::vector<Sizes>(call->output_count)};
    function(shapes, call->attributes);
    for (std::size_t i = 0; i < shapes.outputs.size(); ++i)
      algebra.set_output(i, shapes.outputs[i]);
  });
}

OpwrightStatus reference(void (*function)(const OpwrightBoundCall&), const OpwrightBoundCall* call,
                         OpwrightError* error) {
  return catching(error, [&] { function(*call); });
}

OpwrightStatus input_range(std::optional<ValueRange> (*function)(const Call&, std::size_t),
                           const OpwrightBoundCall* call, std::size_t input, double* range,
                           OpwrightError* error) {
  return catching(error, [&] {
    const CallPorts ports(*call);
    const std::optional<ValueRange> found =
        function({descs_of(ports.in), descs_of(ports.out), from_abi(call->attributes)}, input);
    if (!found) return;
    range[0] = found->low;
    range[1] = found->high;
  });
}

OperatorTable::OperatorTable(OpwrightOperator functions,
                             decltype(OpwrightDeviceCode::create_instance) create, bool has_cpu,
                             bool has_cuda, bool has_workspace_bound, sdk::Tuning tuning)
    : table_(functions),
      code_{.size = sizeof code_,
            .create_instance = create,
            .destroy_instance = [](void* instance) { delete static_cast<AnyInstance*>(instance); },
            .list_candidates = list_candidates,
            .workspace_bound = has_workspace_bound ? workspace_bound : nullptr,
            .create_plan = create_plan,
            .destroy_plan = [](void* plan) { delete static_cast<AnyPlan*>(plan); },
            .run = run_plan},
      tuning_(std::move(tuning)) {
  for (const std::string& name : tuning_.names) names_.push_back(name.c_str());
  table_.size = sizeof table_;
  table_.cpu = has_cpu ? &code_ : nullptr;
  table_.cuda = has_cuda ? &code_ : nullptr;
  table_.tunable_names = names_.data();
  table_.tunable_count = names_.size();
  table_.timing_depends_on_values = tuning_.depends_on_values ? 1 : 0;
}

}  // namespace opwright::glue
