#pragma once

#include "testing/tensorrt/sdk/descs.hpp"
#include "testing/tensorrt/sdk/sample_extents.hpp"

namespace opwright::tensorrt {
inline namespace this_sdk {

class LoadedV2 final : public LoadedPlugin {
 public:
  LoadedV2(nv::IPluginCreator& creator, nv::IPluginV2* plugin, const char* made_by)
      : creator_(creator), owned_(&require_object(plugin, made_by)) {
    if (plugin->getTensorRTVersion() >> 24 != static_cast<int>(nv::PluginVersion::kV2_DYNAMICEXT))
      fail(ErrorKind::unavailable, "of the IPluginV2 family, only IPluginV2DynamicExt is driven");
    plugin->setPluginNamespace(text_of(creator.getPluginNamespace()).c_str());
  }
  LoadedV2(const LoadedV2&) = delete;
  LoadedV2& operator=(const LoadedV2&) = delete;
  ~LoadedV2() override {
    if (is_attached_) plugin().detachFromContext();
    if (is_initialized_) plugin().terminate();
  }

  CreatorInfo identity() override {
    return {text_of(plugin().getPluginType()), text_of(plugin().getPluginVersion()),
            text_of(plugin().getPluginNamespace())};
  }

  std::unique_ptr<LoadedPlugin> clone() override {
    return std::make_unique<LoadedV2>(creator_, plugin().clone(), "clone");
  }

  std::size_t output_count() override { return std::max(plugin().getNbOutputs(), 0); }

  std::vector<DType> output_types(const std::vector<DType>& inputs) override {
    const std::vector<nv::DataType> types = to_data_types(inputs);
    std::vector<DType> outputs(output_count());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      outputs[i] =
          dtype_from(plugin().getOutputDataType(i, types.data(), std::ssize(types)), "output", i);
    }
    return outputs;
  }

  std::optional<OutputShapes> output_shapes(const std::vector<Dims>& inputs, Extents extents,
                                            const std::vector<Dims>& shape_inputs) override {
    SampleExtents sample(inputs, shape_inputs, extents);
    std::vector<nv::DimsExprs> outputs(output_count());
    for (std::size_t i = 0; i < outputs.size(); ++i)
      outputs[i] =
          plugin().getOutputDimensions(i, sample.inputs.data(), std::ssize(inputs), sample);
    return sample.values_of(outputs);
  }

  bool supports(const Profile& profile, std::size_t position) override {
    if (!can_offer(profile, position)) return false;
    const auto descs = descs_of(profile.declared());
    return plugin().supportsFormatCombination(position, descs.inputs(), descs.input_count,
                                              descs.output_count());
  }

  std::size_t configure(const Profile& profile) override {
    configure_plugin(profile);
    const auto largest = descs_of(profile.largest);
    return plugin().getWorkspaceSize(largest.inputs(), largest.input_count, largest.outputs(),
                                     largest.output_count());
  }

  std::vector<std::int32_t> tactics() override { return {0}; }
  std::optional<std::size_t> aliased_input(std::size_t /*output*/) override { return {}; }

  std::unique_ptr<LoadedPlugin> reload() override {
    std::string bytes(plugin().getSerializationSize(), '\0');
    plugin().serialize(bytes.data());
    auto loaded = std::make_unique<LoadedV2>(
        creator_, creator_.deserializePlugin("layer", bytes.data(), bytes.size()),
        "deserializePlugin");
    require_success(loaded->plugin().initialize(), "initialize");
    loaded->is_initialized_ = true;
    return loaded;
  }

  std::unique_ptr<LoadedPlugin> attach(std::int32_t /*tactic*/, Device /*device*/) override {
    auto attached = std::make_unique<LoadedV2>(creator_, plugin().clone(), "clone");
    attached->plugin().attachToContext(nullptr, nullptr, nullptr);
    attached->is_attached_ = true;
    return attached;
  }

  void change_shape(const Wiring& wiring) override {
    descs_ = descs_of(wiring);
    configure_plugin({wiring, wiring});
  }

  void enqueue(std::span<void* const> addresses, void* workspace, Stream stream) override {
    require_success(plugin().enqueue(descs_.inputs(), descs_.outputs(), addresses.data(),
                                     addresses.data() + descs_.input_count, workspace, stream),
                    "enqueue");
  }

 private:
  struct Destroy {
    void operator()(nv::IPluginV2* plugin) const { plugin->destroy(); }
  };

  nv::IPluginV2DynamicExt& plugin() { return static_cast<nv::IPluginV2DynamicExt&>(*owned_); }

  void configure_plugin(const Profile& profile) {
    const auto descs = descs_of(profile);
    plugin().configurePlugin(descs.inputs(), descs.input_count, descs.outputs(),
                             descs.output_count());
  }

  nv::IPluginCreator& creator_;
  std::unique_ptr<nv::IPluginV2, Destroy> owned_;
  bool is_initialized_ = false;
  bool is_attached_ = false;
  Descs<nv::PluginTensorDesc> descs_;
};

}  // namespace this_sdk
}  // namespace opwright::tensorrt
