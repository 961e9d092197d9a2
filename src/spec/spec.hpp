// The one model that every dialect is read into. docs/spec-language.md says what each part means.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/diagnostics.hpp"
#include "expr/expr.hpp"
#include "opwright/attributes.hpp"
#include "opwright/dtype.hpp"

namespace opwright {

/// Strides describe the first three. The others are TensorRT's, and only a host can pass them.
enum class Format : std::uint8_t {
  linear,
  channels_last,
  strided,
  chw2,
  chw4,
  chw16,
  chw32,
  cdhw32,
  hwc,
  hwc8,
  hwc16,
  dhwc,
  dhwc8,
};

/// In the order of the enumeration.
const std::vector<std::string>& format_names();
const std::string& to_string(Format format);

struct Rule {
  Expr expr;
  Location location;
  bool operator==(const Rule&) const = default;
};

/// One entry of a shape.
struct Extent {
  enum class Kind : std::uint8_t {
    value,  ///< `expr`. A name that is new takes the extent that it meets.
    any,    ///< `_`: any extent of an input, and no rule for an output's.
    run,    ///< `...name`: any number of extents. The name is `expr.name`, and may be empty.
  };
  Kind kind = Kind::any;
  Expr expr;
  Location location;
  bool operator==(const Extent&) const = default;
};

using Shape = std::vector<Extent>;

/// Refuses text that is not an extent.
Extent parse_extent(std::string_view text);
std::string to_string(const Extent& extent);
std::string to_string(const Shape& shape);
/// How many of the entries are runs.
std::size_t run_count(const Shape& shape);

/// One way that a tensor may look. With neither `like` nor `shape`, the shape has no rule.
struct Form {
  std::optional<Rule> when;
  std::string like;
  std::optional<Shape> shape;
  std::vector<Format> formats = {Format::linear};
  std::int64_t channel_axis = 1;
  Location location;
  bool operator==(const Form&) const = default;
};

/// Tensors that name it have one type in a call.
struct TypeVariable {
  std::string name;
  std::vector<DType> dtypes;
  Location location;
  bool operator==(const TypeVariable&) const = default;
};

struct TensorSpec {
  std::string name;
  std::string doc;
  /// At most one of these two is set.
  std::string type_variable;
  std::vector<DType> dtypes;
  /// The alternatives, of which there is at least one.
  std::vector<Form> forms = {Form()};
  bool optional = false;
  /// The input whose memory this output may share.
  std::string in_place;
  /// The last input may stand for any number of tensors, from one.
  bool variadic = false;
  /// In a spec that `with_input_count` made, the variadic input that this is a part of.
  std::string part_of;
  /// Makes this output a size: one integer, at most this, that other outputs may have as an extent.
  std::optional<Rule> at_most;
  /// The attribute that chooses this output's type.
  std::string type_from;
  /// Its name in generated code, if that is not `name`.
  std::string member;
  Location location;

  bool has_type() const { return !type_variable.empty() || !dtypes.empty(); }
  bool operator==(const TensorSpec&) const = default;
};

struct Bound {
  /// An integer or a float.
  Attribute value;
  bool exclusive = false;
  bool operator==(const Bound&) const = default;
};

struct AttributeSpec {
  std::string name;
  std::string doc;
  /// Nothing for a string.
  std::optional<DType> dtype;
  /// Nothing for a single value.
  std::optional<Shape> shape;
  /// These three apply to every element.
  std::optional<Bound> min;
  std::optional<Bound> max;
  std::vector<Attribute> values;
  std::optional<Attribute> default_value;
  std::optional<Rule> from_shape;
  bool optional = false;
  /// A shape input is a node's input, but its few integers are on the host when shapes are
  /// inferred. So it is checked and bound as an attribute is, anew for each call.
  bool is_shape_input = false;
  /// Its name in generated code, if that is not `name`.
  std::string member;
  Location location;

  bool varies_by_call() const { return is_shape_input || from_shape; }
  /// Whether a node must have it.
  bool is_required() const { return !optional && !default_value && !varies_by_call(); }
  bool has_several_axes() const { return shape && shape->size() - run_count(*shape) > 1; }
  bool is_integer() const { return dtype && !is_floating(*dtype); }
  bool operator==(const AttributeSpec&) const = default;
};

/// A tensor's part in a combination or a config.
struct TensorType {
  std::string name;
  DType dtype = DType::float32;
  Format format = Format::linear;
  Location location;
  bool operator==(const TensorType&) const = default;
};

/// Types and formats that go together. It need not name every tensor.
using Combination = std::vector<TensorType>;

struct ConfigAttribute {
  std::string name;
  /// Each is tried. With none, values of `random_shape` are made up.
  std::vector<Attribute> choices;
  Dims random_shape;
  Location location;
  bool operator==(const ConfigAttribute&) const = default;
};

/// What a config fixes of one input.
struct ConfigInput {
  std::string name;
  /// Each extent is a number, or `_` to leave it to the search.
  Shape shape;
  /// In row-major order.
  std::optional<Attribute> values;
  Location location;
  bool operator==(const ConfigInput&) const = default;
};

struct Config {
  std::string name;
  Combination types;
  std::vector<ConfigAttribute> attributes;
  Location location;
  std::vector<ConfigInput> inputs;
  bool operator==(const Config&) const = default;
};

struct SpecTolerance {
  /// Nothing for every type that has no entry of its own.
  std::optional<DType> dtype;
  std::optional<double> absolute;
  std::optional<double> relative;
  bool operator==(const SpecTolerance&) const = default;
};

struct SpecTests {
  std::vector<SpecTolerance> tolerances;
  std::string golden_file;
  std::string reference_script;
  std::vector<Config> configs;
  bool operator==(const SpecTests&) const = default;
};

struct TritonArgument {
  std::string name;
  Rule value;
  bool operator==(const TritonArgument&) const = default;
};

/// A Triton function that is the operator's GPU kernel.
struct TritonKernel {
  std::string file;
  std::string function;
  std::vector<Rule> grid;
  /// The integers that it takes beside tensors and attributes.
  std::vector<TritonArgument> arguments;
  /// The arguments that a second build takes to be multiples of 16.
  std::vector<std::string> specialized;
  /// Integer constants and compiler options, the default first. There is at least one.
  std::vector<Attributes> configs;
  Location location;
  bool operator==(const TritonKernel&) const = default;
};

/// TensorRT's plugin interfaces.
const std::vector<std::string>& interface_names();

struct ShapeCall;
using ShapeFunction = std::function<void(ShapeCall& call)>;

struct OpSpec {
  std::string name;
  std::string doc;
  std::string version = "1";
  /// TensorRT's, which has nothing to do with the domain.
  std::string name_space;
  /// That of its ONNX nodes, where "ai.onnx" is ONNX's own. Empty leaves it to the library.
  std::string domain;
  /// One of `interface_names`, or empty.
  std::string interface;
  /// Operators of one file that name the same kernel share their code. Empty gives it its own.
  std::string kernel;
  /// The name of the extent along which a call falls into independent parts, or empty.
  std::string batch;
  std::vector<TypeVariable> types;
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  std::vector<Combination> combinations;
  std::vector<AttributeSpec> attributes;
  std::vector<Rule> rules;
  /// The author's code for the extents that the file has no rule for, or null.
  std::shared_ptr<const ShapeFunction> shape_function;
  std::optional<TritonKernel> triton;
  SpecTests tests;
  Location location;
  bool operator==(const OpSpec&) const = default;
};

/// The item of that name, or null.
template <typename Items>
auto* find_named(Items& items, std::string_view name) {
  const auto found =
      std::find_if(items.begin(), items.end(), [&](const auto& item) { return item.name == name; });
  return found == items.end() ? nullptr : &*found;
}

/// The position of the item of that name, or the number of items.
template <typename Item>
std::size_t position_of(const std::vector<Item>& items, std::string_view name) {
  const Item* found = find_named(items, name);
  return found == nullptr ? items.size() : found - items.data();
}

inline std::int64_t required_count(const std::vector<TensorSpec>& tensors) {
  return std::ranges::count(tensors, false, &TensorSpec::optional);
}

/// In the order in which they follow a node's other inputs.
std::vector<const AttributeSpec*> shape_inputs_of(const OpSpec& spec);

/// How many values a shape input has.
std::int64_t length_of(const AttributeSpec& shape_input);

/// Whether the size of some output depends on data.
bool has_size_outputs(const OpSpec& spec);

inline bool needs_plugin_v3(const OpSpec& spec) {
  return has_size_outputs(spec) || !shape_inputs_of(spec).empty();
}

/// Whether the spec leaves the rank or an extent of `output` to a shape function.
bool lacks_shape_rule(const TensorSpec& output);

/// Refuses an unknown name, and suggests a near one.
std::size_t input_position(const OpSpec& spec, std::string_view name);

template <typename Item>
std::vector<std::string> names_of(const std::vector<Item>& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const Item& item : items) names.push_back(item.name);
  return names;
}

/// The name of each value, as `to_string` gives it.
template <typename T>
std::vector<std::string> to_strings(const std::vector<T>& values) {
  std::vector<std::string> texts;
  texts.reserve(values.size());
  for (const T& value : values) texts.emplace_back(to_string(value));
  return texts;
}

const std::vector<std::string>& dtype_names();

}  // namespace opwright
