// A plugin without its interface. Whatever goes wrong is thrown, for the interface to log.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "expr/dim.hpp"
#include "hosts/tensorrt/layer/format_choice.hpp"
#include "opwright/operator.hpp"

namespace opwright::tensorrt {

/// In a weakly typed network, the builder may run a layer in other float types than it was given.
enum class Typing : std::uint8_t { strong, perhaps_weak };

/// What the builder asks of one node. A copy shares nothing that changes.
class Layer {
 public:
  Layer(Operator op, Settings settings);

  const Operator& op() const { return op_; }
  const Settings& settings() const { return settings_; }
  std::size_t output_count() const { return settings_.outputs.size(); }

  /// Comes before any call that takes ports. Refuses counts that do not suit the layer.
  void connect(std::size_t inputs, std::size_t outputs);

  std::vector<DType> output_types(const std::vector<DType>& inputs, Typing typing) const;
  std::vector<DimList> output_shapes(const std::vector<DimList>& inputs, Algebra& algebra) const;
  /// Whether the last of `ports` may follow the others. If not, the verbose log says what may.
  bool supports(Ports ports);
  std::optional<std::size_t> aliased_input(std::size_t output) const;

 private:
  // The builder offers every type and format in turn after the same earlier tensors.
  struct KnownChoices {
    std::vector<Port> earlier;
    Dims shape;
    std::vector<Choice> choices;
  };

  Operator op_;
  Settings settings_;
  /// By position.
  std::vector<std::optional<KnownChoices>> known_choices_;
};

}  // namespace opwright::tensorrt
