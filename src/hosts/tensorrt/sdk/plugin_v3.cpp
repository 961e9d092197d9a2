#include "hosts/tensorrt/layer/log.hpp"
#include "hosts/tensorrt/sdk/node.hpp"

namespace opwright::tensorrt {
namespace {

// The one field that an engine stores.
constexpr std::string_view kSavedField = "opwright";

using DynamicDesc = nv::DynamicPluginTensorDesc;

enum class Extents : std::uint8_t { as_declared, usual, largest };

std::vector<nv::PluginTensorDesc> descs_of(std::span<const DynamicDesc> tensors, Extents extents) {
  std::vector<nv::PluginTensorDesc> descs;
  for (const DynamicDesc& tensor : tensors) {
    descs.push_back(tensor.desc);
    if (extents == Extents::usual) descs.back().dims = tensor.opt;
    if (extents == Extents::largest) descs.back().dims = tensor.max;
  }
  return descs;
}

class PluginV3 final : public nv::IPluginV3,
                       public nv::IPluginV3OneCore,
                       public nv::IPluginV3OneBuildV2,
                       public nv::IPluginV3OneRuntime {
 public:
  /// The tensors at the shapes that the builder optimises for.
  struct Configured {
    std::vector<nv::PluginTensorDesc> inputs;
    std::vector<nv::PluginTensorDesc> outputs;
  };

  PluginV3(const Plugin& plugin, const Node& node, Configured configured = {})
      : plugin_(plugin), node_(node), configured_(std::move(configured)) {}

  nv::IPluginCapability* getCapabilityInterface(nv::PluginCapabilityType type) noexcept override {
    if (type == nv::PluginCapabilityType::kBUILD)
      return static_cast<nv::IPluginV3OneBuildV2*>(this);
    if (type == nv::PluginCapabilityType::kRUNTIME)
      return static_cast<nv::IPluginV3OneRuntime*>(this);
    return static_cast<nv::IPluginV3OneCore*>(this);
  }

  nv::IPluginV3* clone() noexcept override {
    return guarded<PluginV3*>(node_.name(), nullptr, [&] {
      return std::make_unique<PluginV3>(plugin_, node_, configured_).release();
    });
  }

  const char* getPluginName() const noexcept override { return plugin_.name.c_str(); }
  const char* getPluginVersion() const noexcept override { return plugin_.version.c_str(); }
  const char* getPluginNamespace() const noexcept override { return plugin_.name_space.c_str(); }

  std::int32_t getNbOutputs() const noexcept override { return node_.output_count(); }

  std::int32_t getOutputDataTypes(nv::DataType* outputs, std::int32_t output_count,
                                  const nv::DataType* inputs,
                                  std::int32_t input_count) const noexcept override {
    return node_.output_types(span_of(inputs, input_count), 0, span_of(outputs, output_count));
  }

  std::int32_t getOutputShapes(const nv::DimsExprs* inputs, std::int32_t input_count,
                               const nv::DimsExprs* shape_inputs, std::int32_t shape_input_count,
                               nv::DimsExprs* outputs, std::int32_t output_count,
                               nv::IExprBuilder& builder) noexcept override {
    return node_.output_shapes(span_of(inputs, input_count),
                               span_of(shape_inputs, shape_input_count), 0,
                               span_of(outputs, output_count), builder);
  }

  bool supportsFormatCombination(std::int32_t position, const DynamicDesc* tensors,
                                 std::int32_t input_count,
                                 std::int32_t output_count) noexcept override {
    return guarded(node_.name(), false, [&] {
      return node_.supports(descs_of(span_of(tensors, position + 1), Extents::as_declared),
                            input_count, output_count);
    });
  }

  std::int32_t configurePlugin(const DynamicDesc* inputs, std::int32_t input_count,
                               const DynamicDesc* outputs,
                               std::int32_t output_count) noexcept override {
    if (node_.connect(input_count, output_count) != 0) return 1;
    return status_of(node_.name(), [&] {
      configured_ = {descs_of(span_of(inputs, input_count), Extents::usual),
                     descs_of(span_of(outputs, output_count), Extents::usual)};
    });
  }

  // The builder asks for tactics after it has configured the plugin for a profile and its formats.
  std::int32_t getNbTactics() noexcept override {
    return guarded(node_.name(), 0, [&] {
      tactics_.clear();
      if (!configured_.outputs.empty())
        tactics_ = node_.tactics(configured_.inputs, configured_.outputs);
      return static_cast<std::int32_t>(tactics_.size());
    });
  }

  std::int32_t getValidTactics(std::int32_t* tactics, std::int32_t count) noexcept override {
    if (count != getNbTactics()) return 1;
    std::ranges::copy(tactics_, tactics);
    return 0;
  }

  std::int32_t setTactic(std::int32_t tactic) noexcept override {
    node_.set_tactic(tactic);
    return 0;
  }

  std::size_t getWorkspaceSize(const DynamicDesc* inputs, std::int32_t input_count,
                               const DynamicDesc* outputs,
                               std::int32_t output_count) const noexcept override {
    return guarded(node_.name(), kImpossibleWorkspace, [&] {
      return node_.workspace_size(descs_of(span_of(inputs, input_count), Extents::largest),
                                  descs_of(span_of(outputs, output_count), Extents::largest));
    });
  }

  std::int32_t getAliasedInput(std::int32_t output) noexcept override {
    return guarded(node_.name(), -1, [&] {
      const std::optional<std::size_t> input = node_.layer().aliased_input(output);
      return input ? static_cast<std::int32_t>(*input) : -1;
    });
  }

  // With it, the builder times layers of the same attributes and tensors only once.
  const char* getTimingCacheID() noexcept override {
    return guarded<const char*>(node_.name(), nullptr, [&] {
      timing_cache_id_ = fmt::format("{:x}", std::hash<std::string>()(node_.saved()));
      return timing_cache_id_.c_str();
    });
  }

  std::int32_t onShapeChange(const nv::PluginTensorDesc* inputs, std::int32_t input_count,
                             const nv::PluginTensorDesc* outputs,
                             std::int32_t output_count) noexcept override {
    return node_.prepare(span_of(inputs, input_count), span_of(outputs, output_count));
  }

  std::int32_t enqueue(const nv::PluginTensorDesc* input_descs,
                       const nv::PluginTensorDesc* output_descs, const void* const* inputs,
                       void* const* outputs, void* workspace,
                       cudaStream_t stream) noexcept override {
    return node_.enqueue(input_descs, output_descs, inputs, outputs, workspace, stream);
  }

  nv::IPluginV3* attachToContext(nv::IPluginResourceContext* /*context*/) noexcept override {
    return clone();
  }

  const nv::PluginFieldCollection* getFieldsToSerialize() noexcept override {
    saved_ = node_.saved();
    saved_field_ = {kSavedField.data(), saved_.data(), nv::PluginFieldType::kUNKNOWN,
                    static_cast<std::int32_t>(saved_.size())};
    saved_fields_ = {1, &saved_field_};
    return saved_.empty() ? nullptr : &saved_fields_;
  }

 private:
  const Plugin& plugin_;
  Node node_;
  Configured configured_;
  std::vector<std::int32_t> tactics_;
  std::string timing_cache_id_;
  std::string saved_;
  nv::PluginField saved_field_;
  nv::PluginFieldCollection saved_fields_;
};

class CreatorV3 final : public nv::IPluginCreatorV3One {
 public:
  CreatorV3(const Plugin& plugin, const Plugin* recorded_as) : core_(plugin, recorded_as) {}

  const char* getPluginName() const noexcept override { return core_.plugin.name.c_str(); }
  const char* getPluginVersion() const noexcept override { return core_.plugin.version.c_str(); }
  const char* getPluginNamespace() const noexcept override {
    return core_.plugin.name_space.c_str();
  }
  const nv::PluginFieldCollection* getFieldNames() noexcept override { return core_.field_names; }

  nv::IPluginV3* createPlugin(const char* /*layer_name*/, const nv::PluginFieldCollection* fields,
                              nv::TensorRTPhase phase) noexcept override {
    const Operator& op = core_.plugin.op;
    return guarded<PluginV3*>(op.name(), nullptr, [&] {
      return std::make_unique<PluginV3>(core_.identity(),
                                        Node({op, settings_of(fields_from(fields), phase)}))
          .release();
    });
  }

 private:
  // An engine that another plugin of this name built has not reserved our workspace, so at run
  // time plain fields are refused.
  Settings settings_of(const std::vector<FieldView>& fields, nv::TensorRTPhase phase) const {
    const OpSpec& spec = core_.plugin.op.spec();
    const FieldView* saved = find_named(fields, kSavedField);
    if (saved != nullptr && saved->type == FieldType::unknown && saved->data != nullptr) {
      const auto bytes = span_of(static_cast<const char*>(saved->data), saved->length);
      return load_settings(spec, {bytes.data(), bytes.size()});
    }
    return phase == nv::TensorRTPhase::kBUILD ? settings_from(spec, fields)
                                              : load_settings(spec, "");
  }

  CreatorCore core_;
};

}  // namespace

std::unique_ptr<AnyCreator> make_v3_creator(const Plugin& plugin, const Plugin* recorded_as) {
  return std::make_unique<CreatorV3>(plugin, recorded_as);
}

}  // namespace opwright::tensorrt
