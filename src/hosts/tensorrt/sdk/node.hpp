#pragma once

#include <span>

#include "hosts/tensorrt/layer/runner.hpp"
#include "hosts/tensorrt/sdk/types.hpp"
#include "opwright/tensorrt.hpp"

namespace opwright::tensorrt {

/// There is no status to return with a size, but no builder can find this much.
inline constexpr std::size_t kImpossibleWorkspace = std::size_t{1} << 60;

/// A layer in TensorRT's types: all that its two plugin interfaces have in common. A failure is
/// logged, and shows in the result as TensorRT expects.
class Node {
 public:
  using Descs = std::span<const nv::PluginTensorDesc>;

  explicit Node(Layer layer) : layer_(std::move(layer)) {}
  /// It shares the instances, but not what a run changes.
  Node(const Node& other) : layer_(other.layer_), tactic_(other.tactic_) {}
  Node& operator=(const Node&) = delete;

  const Layer& layer() const { return layer_; }
  const std::string& name() const { return layer_.op().name(); }
  std::int32_t output_count() const { return static_cast<std::int32_t>(layer_.output_count()); }

  std::int32_t connect(std::int32_t inputs, std::int32_t outputs) noexcept;
  /// Each fills in the outputs from `first` on.
  std::int32_t output_types(std::span<const nv::DataType> inputs, std::int32_t first,
                            std::span<nv::DataType> outputs) const noexcept;
  std::int32_t output_shapes(std::span<const nv::DimsExprs> inputs,
                             std::span<const nv::DimsExprs> shape_inputs, std::int32_t first,
                             std::span<nv::DimsExprs> outputs,
                             nv::IExprBuilder& builder) const noexcept;
  /// Whether the last of `tensors` may follow the others.
  bool supports(Descs tensors, std::int32_t inputs, std::int32_t outputs) noexcept;
  std::size_t workspace_size(Descs largest_inputs, Descs largest_outputs) const noexcept;

  /// Throws. The list is empty if there is nothing to choose between.
  std::vector<std::int32_t> tactics(Descs inputs, Descs outputs) const;
  void set_tactic(std::int32_t tactic) { tactic_ = tactic; }

  std::int32_t prepare(Descs inputs, Descs outputs) noexcept;
  std::int32_t enqueue(const nv::PluginTensorDesc* input_descs,
                       const nv::PluginTensorDesc* output_descs, const void* const* inputs,
                       void* const* outputs, void* workspace, Stream stream) noexcept;

  /// Empty if it fails.
  std::string saved() const noexcept;

 private:
  Layer layer_;
  std::int32_t tactic_ = 0;
  Runner runner_;
  /// Kept, so that running allocates nothing.
  std::vector<Port> ports_;
};

/// What the creators of both interfaces say of themselves.
struct CreatorCore {
  CreatorCore(Plugin source, const Plugin* recorded_as)
      : plugin(std::move(source)),
        recorded_as(recorded_as),
        accepted(accepted_fields(plugin.op.spec())) {
    for (const FieldInfo& field : accepted)
      collection.add({field.name, field.type, nullptr, field.length});
    field_names = collection.get();
  }
  CreatorCore(const CreatorCore&) = delete;
  CreatorCore& operator=(const CreatorCore&) = delete;

  /// What the creator's plugins call themselves, by which an engine finds a creator again.
  const Plugin& identity() const { return recorded_as != nullptr ? *recorded_as : plugin; }

  Plugin plugin;
  /// Null unless the creator stands in for somebody else's.
  const Plugin* recorded_as;
  std::vector<FieldInfo> accepted;
  FieldCollection collection;
  const nv::PluginFieldCollection* field_names;
};

#if OPWRIGHT_HAS_PLUGIN_V3
std::unique_ptr<AnyCreator> make_v3_creator(const Plugin& plugin, const Plugin* recorded_as);
#endif
std::unique_ptr<AnyCreator> make_v2_creator(const Plugin& plugin, const Plugin* recorded_as);

}  // namespace opwright::tensorrt
