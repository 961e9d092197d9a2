#include "hosts/tensorrt/layer/log.hpp"
#include "hosts/tensorrt/sdk/node.hpp"

namespace opwright::tensorrt {
namespace {

void assign_namespace(std::string& target, const char* name_space) noexcept {
  status_of("opwright", [&] { target = name_space != nullptr ? name_space : ""; });
}

class PluginV2 final : public nv::IPluginV2DynamicExt {
 public:
  PluginV2(const CreatorCore& creator, const Node& node)
      : plugin_(creator.identity()), is_replacement_(creator.recorded_as != nullptr), node_(node) {}

  nv::IPluginV2DynamicExt* clone() const noexcept override {
    return guarded<PluginV2*>(node_.name(), nullptr,
                              [&] { return std::make_unique<PluginV2>(*this).release(); });
  }
  void destroy() noexcept override { delete this; }
  std::int32_t initialize() noexcept override { return 0; }
  void terminate() noexcept override {}

  const char* getPluginType() const noexcept override { return plugin_.name.c_str(); }
  const char* getPluginVersion() const noexcept override { return plugin_.version.c_str(); }
  const char* getPluginNamespace() const noexcept override { return plugin_.name_space.c_str(); }
  void setPluginNamespace(const char* name_space) noexcept override {
    // Callers pass the creator's namespace, in which an engine would not find a replacement.
    if (!is_replacement_) assign_namespace(plugin_.name_space, name_space);
  }

  std::int32_t getNbOutputs() const noexcept override { return node_.output_count(); }

  // It cannot fail, but types that are refused here will find no format.
  nv::DataType getOutputDataType(std::int32_t output, const nv::DataType* inputs,
                                 std::int32_t input_count) const noexcept override {
    nv::DataType type = nv::DataType::kFLOAT;
    node_.output_types(span_of(inputs, input_count), output, {&type, 1});
    return type;
  }

  nv::DimsExprs getOutputDimensions(std::int32_t output, const nv::DimsExprs* inputs,
                                    std::int32_t input_count,
                                    nv::IExprBuilder& builder) noexcept override {
    nv::DimsExprs shape{.nbDims = -1};
    node_.output_shapes(span_of(inputs, input_count), {}, output, {&shape, 1}, builder);
    return shape;
  }

  bool supportsFormatCombination(std::int32_t position, const nv::PluginTensorDesc* tensors,
                                 std::int32_t input_count,
                                 std::int32_t output_count) noexcept override {
    return node_.supports(span_of(tensors, position + 1), input_count, output_count);
  }

  void configurePlugin(const nv::DynamicPluginTensorDesc* /*inputs*/, std::int32_t input_count,
                       const nv::DynamicPluginTensorDesc* /*outputs*/,
                       std::int32_t output_count) noexcept override {
    node_.connect(input_count, output_count);
  }

  std::size_t getWorkspaceSize(const nv::PluginTensorDesc* inputs, std::int32_t input_count,
                               const nv::PluginTensorDesc* outputs,
                               std::int32_t output_count) const noexcept override {
    return node_.workspace_size(span_of(inputs, input_count), span_of(outputs, output_count));
  }

  std::int32_t enqueue(const nv::PluginTensorDesc* input_descs,
                       const nv::PluginTensorDesc* output_descs, const void* const* inputs,
                       void* const* outputs, void* workspace,
                       cudaStream_t stream) noexcept override {
    return node_.enqueue(input_descs, output_descs, inputs, outputs, workspace, stream);
  }

  std::size_t getSerializationSize() const noexcept override { return node_.saved().size(); }
  void serialize(void* buffer) const noexcept override {
    std::ranges::copy(node_.saved(), static_cast<char*>(buffer));
  }

 private:
  Plugin plugin_;
  bool is_replacement_;
  Node node_;
};

class CreatorV2 final : public nv::IPluginCreator {
 public:
  CreatorV2(const Plugin& plugin, const Plugin* recorded_as) : core_(plugin, recorded_as) {}

  const char* getPluginName() const noexcept override { return core_.plugin.name.c_str(); }
  const char* getPluginVersion() const noexcept override { return core_.plugin.version.c_str(); }
  const char* getPluginNamespace() const noexcept override {
    return core_.plugin.name_space.c_str();
  }
  void setPluginNamespace(const char* name_space) noexcept override {
    assign_namespace(core_.plugin.name_space, name_space);
  }
  const nv::PluginFieldCollection* getFieldNames() noexcept override { return core_.field_names; }

  nv::IPluginV2* createPlugin(const char* /*layer_name*/,
                              const nv::PluginFieldCollection* fields) noexcept override {
    return create([&](const OpSpec& spec) {
      Settings settings = settings_from(spec, fields_from(fields));
      if (settings.in_place) refuse("only an IPluginV3 can run in place");
      return settings;
    });
  }

  nv::IPluginV2* deserializePlugin(const char* /*layer_name*/, const void* data,
                                   std::size_t size) noexcept override {
    return create([&](const OpSpec& spec) {
      return load_settings(spec, {static_cast<const char*>(data), size});
    });
  }

 private:
  template <typename Read>
  nv::IPluginV2* create(const Read& read_settings) const noexcept {
    const Operator& op = core_.plugin.op;
    return guarded<PluginV2*>(op.name(), nullptr, [&] {
      if (needs_plugin_v3(op.spec()))
        refuse(
            "IPluginV2 has neither shape inputs nor sizes that depend on data; use TensorRT 10 or "
            "later");
      return std::make_unique<PluginV2>(core_, Node({op, read_settings(op.spec())})).release();
    });
  }

  CreatorCore core_;
};

}  // namespace

std::unique_ptr<AnyCreator> make_v2_creator(const Plugin& plugin, const Plugin* recorded_as) {
  return std::make_unique<CreatorV2>(plugin, recorded_as);
}

}  // namespace opwright::tensorrt
