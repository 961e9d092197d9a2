// How TensorRT's ONNX parser takes a node to a plugin. The rules are those of the source of its
// releases 8.6 and 10.1, and of a later one that has the flag which 10.15 added.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hosts/tensorrt/layer/fields.hpp"

namespace opwright::tensorrt {

/// Where the parser sends a node. It goes by the name alone, whatever the domain.
enum class Route : std::uint8_t {
  plugin,
  /// To the plugin if its library is loaded, and otherwise silently to the parser's own importer.
  plugin_if_loaded,
  own_importer,
  model_function,
};

/// The parser of one major version of TensorRT.
class Parser {
 public:
  explicit Parser(int major) : major_(major) {}
  int major() const { return major_; }

  /// `names_namespace` is whether the node has the attribute plugin_namespace.
  Route route(std::string_view name, bool names_namespace, bool is_function) const;
  /// Whether a lookup that fails is tried again with the node's domain as the namespace. Version 10
  /// does that from 10.10.
  bool falls_back_on_domain() const { return major_ >= 10; }
  /// Whether its own importer overwrites, whatever reduction a scatter asks for.
  bool ignores_reductions() const { return major_ < 10; }

  bool has_type(DType dtype) const;
  /// The type in which an input of the model's reaches the plugin of that name.
  DType input_type(std::string_view name, DType dtype) const;

 private:
  int major_;
};

/// An attribute that does not reach the plugin as the node has it.
struct Distortion {
  enum class Kind : std::uint8_t {
    dropped,   ///< The creator does not advertise it, so the plugin keeps its default.
    narrowed,  ///< An integer is cut to 32 bits.
    mistyped,  ///< The field has the tensor's bytes, but says that they are float16.
  };
  std::string attribute;
  Kind kind;
};

struct ParsedFields {
  /// Without those that are distorted.
  std::vector<Field> fields;
  std::vector<Distortion> distortions;
};

/// The fields that the parser makes of a node's attributes. Their types follow the attributes, not
/// the advertised fields. `tensor_types` has the element types of those that are tensors.
ParsedFields parse_fields(const std::vector<FieldInfo>& advertised, const Attributes& attributes,
                          const std::map<std::string, DType>& tensor_types = {});

}  // namespace opwright::tensorrt
