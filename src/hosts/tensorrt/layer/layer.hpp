// A plugin without its interface. Whatever goes wrong is thrown, for the interface to log.
#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "expr/dim.hpp"
#include "hosts/tensorrt/layer/format_choice.hpp"
#include "opwright/instance.hpp"

namespace opwright::tensorrt {

/// In a weakly typed network, the builder may run a layer in other float types than it was given.
enum class Typing : std::uint8_t { strong, perhaps_weak };

/// What the builder asks of one node. Copies share only the node's instances, which are
/// safe from many threads.
class Layer {
 public:
  /// Makes the term that stands for the value of a size output, given its position and its bound.
  using DeclareSize = std::function<Dim(std::size_t output, Dim bound)>;

  Layer(Operator op, Settings settings);

  /// With as many inputs as the layer has.
  const Operator& op() const { return op_; }
  const Settings& settings() const { return settings_; }
  std::size_t output_count() const { return settings_.outputs.size(); }

  /// Comes before any call that takes ports. Refuses counts that do not suit the layer.
  void connect(std::size_t inputs, std::size_t outputs);

  std::vector<DType> output_types(const std::vector<DType>& inputs, Typing typing) const;
  std::vector<DimList> output_shapes(const std::vector<DimList>& inputs, Algebra& algebra,
                                     const std::vector<DimList>& shape_inputs = {},
                                     const DeclareSize& declare_size = {}) const;
  /// Whether the last of `ports` may follow the others. If not, the verbose log says what may.
  bool supports(Ports ports);
  std::optional<std::size_t> aliased_input(std::size_t output) const;

  /// It is made when it is first asked for, since a network may be parsed where there is no GPU.
  Instance instance(Device device) const;

 private:
  struct Instances {
    std::mutex mutex;
    std::list<Instance> by_device;
  };

  // The builder offers every type and format in turn after the same earlier tensors.
  struct KnownChoices {
    std::vector<Port> earlier;
    Dims shape;
    std::vector<Choice> choices;
  };

  Operator declared_;
  Settings settings_;
  Operator op_;
  std::shared_ptr<Instances> instances_ = std::make_shared<Instances>();
  /// By position.
  std::vector<std::optional<KnownChoices>> known_choices_;
};

}  // namespace opwright::tensorrt
