// Anybody's plugins, seen from TensorRT's side. A call that the plugin fails throws `refused`.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hosts/tensorrt/layer/port.hpp"
#include "opwright/call.hpp"
#include "testing/tensorrt/inspect.hpp"

namespace opwright::tensorrt {

/// A layer's inputs and then its outputs.
struct Wiring {
  std::vector<Port> ports;
  std::size_t input_count = 0;
  /// The ports have these at their bounds, and the plugin is shown -1.
  std::vector<SizedAxis> sized_axes;
};

/// An optimisation profile, from the shapes of `usual` up to those of `largest`.
struct Profile {
  /// With -1 for each extent that varies.
  Wiring declared() const;

  Wiring usual;
  Wiring largest;
};

enum class Extents : std::uint8_t { constant, symbolic };

struct OutputShapes {
  /// An extent that depends on data is at its bound.
  std::vector<Dims> shapes;
  std::vector<SizedAxis> sized_axes;

  bool operator==(const OutputShapes&) const = default;
};

class LoadedPlugin {
 public:
  virtual ~LoadedPlugin() = default;

  /// Only the name, the version and the namespace.
  virtual CreatorInfo identity() = 0;
  virtual std::unique_ptr<LoadedPlugin> clone() = 0;

  virtual std::size_t output_count() = 0;
  virtual std::vector<DType> output_types(const std::vector<DType>& inputs) = 0;
  /// Nothing if the plugin computes with a size, or needs the value of a symbolic extent.
  virtual std::optional<OutputShapes> output_shapes(const std::vector<Dims>& inputs,
                                                    Extents extents,
                                                    const std::vector<Dims>& shape_inputs) = 0;
  virtual bool supports(const Profile& profile, std::size_t position) = 0;
  /// Returns the size of the workspace.
  virtual std::size_t configure(const Profile& profile) = 0;
  /// At least one.
  virtual std::vector<std::int32_t> tactics() = 0;
  virtual std::optional<std::size_t> aliased_input(std::size_t output) = 0;

  /// What an engine that stored this plugin would create when it is loaded.
  virtual std::unique_ptr<LoadedPlugin> reload() = 0;
  /// An execution context's own plugin, which this one must outlive.
  virtual std::unique_ptr<LoadedPlugin> attach(std::int32_t tactic, Device device) = 0;
  virtual void change_shape(const Wiring& wiring) = 0;
  /// With the shapes of the last change. There is an address for each port.
  virtual void enqueue(std::span<void* const> addresses, void* workspace, Stream stream) = 0;
};

class LoadedCreator {
 public:
  virtual ~LoadedCreator() = default;
  virtual const CreatorInfo& info() const = 0;
  virtual std::unique_ptr<LoadedPlugin> create(const std::vector<Field>& fields) const = 0;
};

using LoadedCreators = std::vector<std::unique_ptr<LoadedCreator>>;

/// Unless the library is known to be for `Major`, only what 10 and 11 have in common is used.
/// There is one of these for each TensorRT that the build found.
template <int Major>
LoadedCreators find_creators(void* library, bool is_known_major);

struct PluginLog {
  std::vector<std::string> errors;
  std::vector<std::string> warnings;
};

/// What plugins have logged since it was last taken.
PluginLog take_plugin_log();
void add_to_plugin_log(bool is_error, std::string_view message);

/// Throws `refused`, with what the plugin has logged.
[[noreturn]] void refuse_as_logged(std::string_view what_happened);

}  // namespace opwright::tensorrt
