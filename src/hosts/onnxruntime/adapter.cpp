#include "hosts/onnxruntime/adapter.hpp"

#include <list>
#include <map>

#include "hosts/onnxruntime/node.hpp"
#include "hosts/onnxruntime/shape_inference.hpp"
#include "spec/node_names.hpp"
#include "spec/signatures.hpp"

namespace opwright::onnxruntime {
namespace {

// No exception may reach the runtime.
template <typename Body>
OrtStatus* status_of(const OrtApi& api, const Body& body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const Error& error) {
    return api.CreateStatus(error.kind() == ErrorKind::refused ? ORT_INVALID_ARGUMENT : ORT_FAIL,
                            error.what());
  } catch (const std::exception& error) {
    return api.CreateStatus(ORT_FAIL, error.what());
  } catch (...) {
    return api.CreateStatus(ORT_FAIL, "an operator threw something that is not an exception");
  }
}

OrtCustomOpInputOutputCharacteristic presence_of(const TensorSpec& tensor) {
  if (tensor.variadic) return INPUT_OUTPUT_VARIADIC;
  return tensor.optional ? INPUT_OUTPUT_OPTIONAL : INPUT_OUTPUT_REQUIRED;
}

// The runtime does not tell this callback which operator it asks about, so each answer is a
// function of its own. The usual one is enough: any other output just gets its own memory.
std::size_t first_output_replaces_first_input(int** inputs, int** outputs) {
  static int first = 0;
  *inputs = *outputs = &first;
  return 1;
}

struct Signature {
  InputTypes inputs;
  std::vector<DType> outputs;
};

// The runtime takes a node's output types from the custom operator that its inputs match. Other
// inputs' types are left to the spec, whose refusals say more than the runtime's.
std::vector<Signature> signatures_of(const OpSpec& spec) {
  std::vector<Signature> signatures;
  for (const InputTypes& types : type_signatures(spec)) {
    Signature& signature = signatures.emplace_back(Signature{types});
    for (const OutputType& type : infer_types(spec, types)) signature.outputs.push_back(type.dtype);
  }
  // Shape inference says which of these an attribute has chosen.
  for (std::size_t i = 0; i < spec.outputs.size(); ++i) {
    if (spec.outputs[i].type_from.empty()) continue;
    for (Signature& signature : std::exchange(signatures, {})) {
      for (const DType dtype : spec.outputs[i].dtypes) {
        signature.outputs[i] = dtype;
        signatures.push_back(signature);
      }
    }
  }
  return signatures;
}

// One operator, for one provider and one signature.
class CustomOp : public OrtCustomOp {
 public:
  CustomOp(std::string name, Operator op, DeviceKind device, Signature signature)
      : OrtCustomOp{.version = kApiVersion},
        name_(std::move(name)),
        op_(std::move(op)),
        device_(device),
        inputs_(std::move(signature.inputs)),
        outputs_(std::move(signature.outputs)) {
    // Shape inputs follow the others. Their types are checked with their values.
    inputs_.resize(inputs_.size() + shape_inputs_of(op_.spec()).size());
    describe();
    connect();
  }

 private:
  using Handle = const OrtCustomOp*;

  static const CustomOp& self(Handle op) { return *static_cast<const CustomOp*>(op); }

  bool is_shape_input(std::size_t i) const { return i >= op_.spec().inputs.size(); }

  void describe() {
    GetName = [](Handle op) { return self(op).name_.c_str(); };
    GetExecutionProviderType = [](Handle op) {
      return self(op).device_ == DeviceKind::cuda ? kCudaProvider : nullptr;
    };
    GetInputTypeCount = [](Handle op) { return self(op).inputs_.size(); };
    GetOutputTypeCount = [](Handle op) { return self(op).outputs_.size(); };
    GetInputType = [](Handle op, std::size_t i) {
      const std::optional<DType> dtype = self(op).inputs_[i];
      return dtype ? to_onnx(*dtype) : ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
    };
    GetOutputType = [](Handle op, std::size_t i) { return to_onnx(self(op).outputs_[i]); };
    GetInputCharacteristic = [](Handle op, std::size_t i) {
      return self(op).is_shape_input(i) ? INPUT_OUTPUT_REQUIRED
                                        : presence_of(self(op).op_.spec().inputs[i]);
    };
    GetOutputCharacteristic = [](Handle op, std::size_t i) {
      return presence_of(self(op).op_.spec().outputs[i]);
    };
    GetInputMemoryType = [](Handle op, std::size_t i) {
      return self(op).is_shape_input(i) ? OrtMemTypeCPUInput : OrtMemTypeDefault;
    };
    GetVariadicInputMinArity = [](Handle) { return 1; };
    GetVariadicInputHomogeneity = [](Handle op) {
      return self(op).op_.spec().inputs.back().type_variable.empty() ? 0 : 1;
    };
    const OpSpec& spec = op_.spec();
    if (!spec.inputs.empty() && !spec.outputs.empty() &&
        spec.outputs.front().in_place == spec.inputs.front().name) {
      GetMayInplace = first_output_replaces_first_input;
      ReleaseMayInplace = [](int*, int*) {};
    }
  }

  void connect() {
    CreateKernelV2 = [](Handle op, const OrtApi* api, const OrtKernelInfo* info, void** node) {
      return status_of(*api, [&] {
        *node = new Node(self(op).op_, self(op).device_, Ort::ConstKernelInfo(info));
      });
    };
    KernelComputeV2 = [](void* node, OrtKernelContext* context) {
      return status_of(Ort::GetApi(), [&] { static_cast<Node*>(node)->run(context); });
    };
    KernelDestroy = [](void* node) { delete static_cast<Node*>(node); };
    InferOutputShapeFn = [](Handle op, OrtShapeInferContext* context) -> OrtStatus* {
      // A node that breaks the spec gets no shapes. Its kernel says why, since the runtime would
      // drop an error from here.
      const Ort::Status dropped(
          status_of(Ort::GetApi(), [&] { infer_node_shapes(self(op).op_.spec(), context); }));
      return nullptr;
    };
  }

  std::string name_;
  Operator op_;
  DeviceKind device_;
  InputTypes inputs_;
  std::vector<DType> outputs_;
};

// What sessions point to for as long as the library is loaded.
class Registry {
 public:
  explicit Registry(const Domains& domains) {
    for (const auto& [name, domain] : domains) {
      domains_.push_back({Ort::CustomOpDomain(name.c_str()), domain.enabled_by});
      for (const Operator& op : domain.operators) add(op);
    }
  }

  void add_to(OrtSessionOptions* options) const {
    Ort::UnownedSessionOptions session(options);
    for (const auto& [domain, enabled_by] : domains_) {
      if (enabled_by.empty() || is_enabled(session, enabled_by)) session.Add(domain);
    }
  }

 private:
  struct Registered {
    Ort::CustomOpDomain domain;
    std::string enabled_by;
  };

  static bool is_enabled(Ort::UnownedSessionOptions session, const std::string& entry) {
    const std::string value = session.GetConfigEntryOrDefault(entry.c_str(), "0");
    if (value != "0" && value != "1") refuse("{} must be 0 or 1, but is '{}'", entry, value);
    return value == "1";
  }

  void add(const Operator& op) {
    for (const Signature& signature : signatures_of(op.spec())) {
      for (const DeviceKind device : {DeviceKind::cpu, DeviceKind::cuda}) {
        if (!op.implementation().planner_for(device)) continue;
        for (const std::string& name : node_names(op.spec()))
          domains_.back().domain.Add(&ops_.emplace_back(name, op, device, signature));
      }
    }
  }

  std::list<CustomOp> ops_;
  std::vector<Registered> domains_;
};

}  // namespace

OrtStatus* register_domains(OrtSessionOptions* options, const OrtApiBase* runtime,
                            Domains (*list_domains)()) noexcept {
  // Even a runtime that is too old has the first version, in which to be told so.
  return status_of(*runtime->GetApi(1), [&] {
    attach_to(*runtime);
    // Never destroyed: at exit the runtime, which owns the domains' memory, may be gone.
    static const Registry* const registry = std::make_unique<Registry>(list_domains()).release();
    registry->add_to(options);
  });
}

}  // namespace opwright::onnxruntime
