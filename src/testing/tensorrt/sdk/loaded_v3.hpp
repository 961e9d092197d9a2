#pragma once

#include <list>

#include "testing/tensorrt/sdk/descs.hpp"
#include "testing/tensorrt/sdk/sample_extents.hpp"

namespace opwright::tensorrt {
inline namespace this_sdk {

/// What an execution context lends to its plugins.
class Resources final : public nv::IPluginResourceContext, private nv::IGpuAllocator {
 public:
  explicit Resources(Device device) : device_(device) {}

  nv::IGpuAllocator* getGpuAllocator() const noexcept override { return allocator_; }
  nv::IErrorRecorder* getErrorRecorder() const noexcept override { return nullptr; }

 private:
  void* allocate(std::uint64_t size, std::uint64_t /*alignment*/,
                 nv::AllocatorFlags /*flags*/) noexcept override {
    try {
      return buffers_.emplace_back(device_, size).data();
    } catch (const std::exception&) {
      return nullptr;
    }
  }

  bool deallocate(void* memory) noexcept override {
    buffers_.remove_if([&](const Buffer& buffer) { return buffer.data() == memory; });
    return true;
  }

  Device device_;
  nv::IGpuAllocator* allocator_ = this;
  std::list<Buffer> buffers_;
};

class LoadedV3 final : public LoadedPlugin {
 public:
  LoadedV3(nv::IPluginCreatorV3One& creator, nv::IPluginV3* plugin, const char* made_by)
      : creator_(creator), plugin_(&require_object(plugin, made_by)) {}

  CreatorInfo identity() override {
    const auto& core = capability<nv::IPluginV3OneCore>(nv::PluginCapabilityType::kCORE);
    return {text_of(core.getPluginName()), text_of(core.getPluginVersion()),
            text_of(core.getPluginNamespace())};
  }

  std::unique_ptr<LoadedPlugin> clone() override {
    return std::make_unique<LoadedV3>(creator_, plugin_->clone(), "clone");
  }

  std::size_t output_count() override { return std::max(build().getNbOutputs(), 0); }

  std::vector<DType> output_types(const std::vector<DType>& inputs) override {
    std::vector<nv::DataType> outputs(output_count());
    require_success(build().getOutputDataTypes(outputs.data(), std::ssize(outputs),
                                               to_data_types(inputs).data(), std::ssize(inputs)),
                    "getOutputDataTypes");
    std::vector<DType> dtypes;
    dtypes.reserve(outputs.size());
    for (const nv::DataType type : outputs)
      dtypes.push_back(dtype_from(type, "output", dtypes.size()));
    return dtypes;
  }

  std::optional<OutputShapes> output_shapes(const std::vector<Dims>& inputs, Extents extents,
                                            const std::vector<Dims>& shape_inputs) override {
    SampleExtents sample(inputs, shape_inputs, extents);
    std::vector<nv::DimsExprs> outputs(output_count());
    require_success(build().getOutputShapes(sample.inputs.data(), std::ssize(inputs),
                                            sample.shape_inputs.data(), std::ssize(shape_inputs),
                                            outputs.data(), std::ssize(outputs), sample),
                    "getOutputShapes");
    return sample.values_of(outputs);
  }

  bool supports(const Profile& profile, std::size_t position) override {
    if (!can_offer(profile, position)) return false;
    const auto descs = descs_of(profile);
    return build().supportsFormatCombination(position, descs.inputs(), descs.input_count,
                                             descs.output_count());
  }

  std::size_t configure(const Profile& profile) override {
    const auto descs = descs_of(profile);
    require_success(build().configurePlugin(descs.inputs(), descs.input_count, descs.outputs(),
                                            descs.output_count()),
                    "configurePlugin");
    return build().getWorkspaceSize(descs.inputs(), descs.input_count, descs.outputs(),
                                    descs.output_count());
  }

  std::vector<std::int32_t> tactics() override {
    std::vector<std::int32_t> tactics(std::max(build().getNbTactics(), 0));
    if (tactics.empty()) return {0};
    require_success(build().getValidTactics(tactics.data(), std::ssize(tactics)),
                    "getValidTactics");
    return tactics;
  }

  std::optional<std::size_t> aliased_input(std::size_t output) override {
    if (build().getInterfaceInfo().major < 2) return std::nullopt;
    const int input = static_cast<nv::IPluginV3OneBuildV2&>(build()).getAliasedInput(output);
    return input < 0 ? std::nullopt : std::optional<std::size_t>(input);
  }

  std::unique_ptr<LoadedPlugin> reload() override {
    const auto& fields = require_object(runtime().getFieldsToSerialize(), "getFieldsToSerialize");
    build().getTimingCacheID();  // The fields must outlast the builder's other questions.
    return std::make_unique<LoadedV3>(
        creator_, creator_.createPlugin("layer", &fields, nv::TensorRTPhase::kRUNTIME),
        "createPlugin, given the serialised fields,");
  }

  std::unique_ptr<LoadedPlugin> attach(std::int32_t tactic, Device device) override {
    auto resources = std::make_unique<Resources>(device);
    auto attached = std::make_unique<LoadedV3>(creator_, runtime().attachToContext(resources.get()),
                                               "attachToContext");
    attached->resources_ = std::move(resources);
    require_success(attached->runtime().setTactic(tactic), "setTactic");
    return attached;
  }

  void change_shape(const Wiring& wiring) override {
    descs_ = descs_of(wiring);
    require_success(runtime().onShapeChange(descs_.inputs(), descs_.input_count, descs_.outputs(),
                                            descs_.output_count()),
                    "onShapeChange");
  }

  void enqueue(std::span<void* const> addresses, void* workspace, Stream stream) override {
    require_success(runtime().enqueue(descs_.inputs(), descs_.outputs(), addresses.data(),
                                      addresses.data() + descs_.input_count, workspace, stream),
                    "enqueue");
  }

 private:
  template <typename Capability>
  Capability& capability(nv::PluginCapabilityType type) {
    return static_cast<Capability&>(
        require_object(plugin_->getCapabilityInterface(type), "getCapabilityInterface"));
  }
  nv::IPluginV3OneBuild& build() {
    return capability<nv::IPluginV3OneBuild>(nv::PluginCapabilityType::kBUILD);
  }
  nv::IPluginV3OneRuntime& runtime() {
    return capability<nv::IPluginV3OneRuntime>(nv::PluginCapabilityType::kRUNTIME);
  }

  nv::IPluginCreatorV3One& creator_;
  /// Before the plugin, which it must outlive.
  std::unique_ptr<Resources> resources_;
  std::unique_ptr<nv::IPluginV3> plugin_;
  Descs<nv::PluginTensorDesc> descs_;
};

}  // namespace this_sdk
}  // namespace opwright::tensorrt
