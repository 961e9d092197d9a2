#include "formats/case_file.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "core/text.hpp"
#include "formats/limits.hpp"
#include "opwright/sdk/elements.hpp"
#include "spec/spec.hpp"

namespace opwright {
namespace {

// They are made while the file is read, and not when a case runs.
constexpr std::int64_t kMostAttributeElements = 1 << 27;

// Integers are kept as integers, since a double cannot hold them all.
using Numbers = std::variant<std::vector<double>, std::vector<std::int64_t>>;

TensorDesc read_desc(const JsonNode& tensor) {
  return {read_dtype(tensor.at("dtype")), read_shape(tensor.at("shape"))};
}

// Element i is `value(i)`.
template <typename Value>
TensorSource source_of(const TensorDesc& desc, Value value) {
  return [desc, value = std::move(value)] {
    Tensor tensor(desc);
    Chunk<decltype(value(0))> chunk;
    for_each_chunk(0, desc.element_count(), [&](std::int64_t first, std::size_t size) {
      for (std::size_t i = 0; i < size; ++i) chunk[i] = value(first + i);
      write_elements(tensor, first, std::span(chunk).first(size));
    });
    return tensor;
  };
}

std::vector<std::int64_t> read_integers(const JsonNode& list, DType dtype) {
  std::vector<std::int64_t> values = list.as_ints();
  dispatch_any(dtype, [&]<typename T>(std::type_identity<T>) {
    if constexpr (std::is_integral_v<T>) {
      for (const std::int64_t value : values) {
        if (value == static_cast<std::int64_t>(static_cast<T>(value)) &&
            (std::is_signed_v<T> || value >= 0))
          continue;
        list.reject(fmt::format("{} does not fit in {}", value, to_string(dtype)));
      }
    }
  });
  return values;
}

std::shared_ptr<const Numbers> read_numbers(const JsonNode& list, DType dtype) {
  if (is_floating(dtype)) return std::make_shared<Numbers>(list.as_floats());
  return std::make_shared<Numbers>(read_integers(list, dtype));
}

// A file's `fixtureArrays`. However many tensors refer to one, it is read once for each type.
class Fixtures {
 public:
  explicit Fixtures(std::optional<JsonNode> arrays = {}) : arrays_(std::move(arrays)) {}

  std::shared_ptr<const Numbers> follow(const JsonNode& reference, DType dtype) {
    reference.allow_keys({"$ref"});
    constexpr std::string_view kPrefix = "#/fixtureArrays/";
    const std::string pointer = reference.at("$ref").as_string();
    const auto list = arrays_ && pointer.starts_with(kPrefix)
                          ? arrays_->find(pointer.substr(kPrefix.size()))
                          : std::nullopt;
    if (!list) reference.reject(fmt::format("'{}' names nothing under {}", pointer, kPrefix));
    std::shared_ptr<const Numbers>& numbers = read_[{pointer, dtype}];
    if (!numbers) numbers = read_numbers(*list, dtype);
    return numbers;
  }

 private:
  std::optional<JsonNode> arrays_;
  std::map<std::pair<std::string, DType>, std::shared_ptr<const Numbers>> read_;
};

TensorSource read_values(const JsonNode& node, const TensorDesc& desc, bool is_cycle,
                         Fixtures& fixtures) {
  const auto numbers =
      node.is_object() ? fixtures.follow(node, desc.dtype) : read_numbers(node, desc.dtype);
  const auto repeat = [&](const auto& values) {
    const std::int64_t count = std::ssize(values);
    if (is_cycle ? count == 0 && desc.element_count() > 0 : count != desc.element_count()) {
      node.reject(fmt::format("{} values do not fill the shape {}", count, to_string(desc.shape)));
    }
    const std::shared_ptr<const std::decay_t<decltype(values)>> kept(numbers, &values);
    return source_of(desc, [kept, count](std::int64_t i) { return (*kept)[i % count]; });
  };
  return std::visit(repeat, *numbers);
}

double float_or(const JsonNode& node, const std::string& key, double otherwise) {
  const auto found = node.find(key);
  return found ? found->as_float() : otherwise;
}

TensorSource read_wave(const JsonNode& node, const TensorDesc& desc) {
  node.allow_keys({"kind", "sinStep", "cosStep", "scale", "offset"});
  if (!is_floating(desc.dtype)) node.reject("fillFloat32 is for float tensors only");
  return source_of(desc,
                   [sin_step = node.at("sinStep").as_float(),
                    cos_step = node.at("cosStep").as_float(), scale = float_or(node, "scale", 1),
                    offset = float_or(node, "offset", 0)](std::int64_t index) -> double {
                     const auto i = static_cast<double>(index);
                     return static_cast<float>(
                         offset + scale * (std::sin(i * sin_step) + 0.5 * std::cos(i * cos_step)));
                   });
}

TensorSource read_data(const JsonNode& tensor, Fixtures& fixtures) {
  const auto node = tensor.find("data");
  if (!node) return {};
  const std::string kind = lower_case(node->at("kind").as_string());
  if (kind == "fillfloat32") return read_wave(*node, read_desc(tensor));
  if (kind != "values" && kind != "cycle") {
    node->reject(fmt::format("there is no kind '{}'{}", kind,
                             suggestion(kind, {"values", "cycle", "fillFloat32"})));
  }
  node->allow_keys({"kind", "values"});
  return read_values(node->at("values"), read_desc(tensor), kind == "cycle", fixtures);
}

Dims read_strides(const JsonNode& node, const Dims& shape) {
  Dims strides(node.as_ints());
  if (strides.size() != shape.size()) node.reject("expected one for each axis");
  double span = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (strides[axis] < 0) node.reject("a stride cannot be negative");
    span += static_cast<double>(strides[axis]) *
            static_cast<double>(std::max<std::int64_t>(shape[axis] - 1, 0));
  }
  if (span >= kMostCaseElements)
    node.reject(fmt::format("they span more than the limit of {} elements", kMostCaseElements));
  return strides;
}

// As `as_attribute`, or a tensor that some values fill by repeating.
Attribute read_attribute(const JsonNode& node) {
  if (!node.is_object()) return node.as_attribute();
  node.allow_keys({"shape", "cycle"});
  const Dims shape = read_shape(node.at("shape"));
  if (product(shape) > kMostAttributeElements)
    node.reject(fmt::format("it has more than the limit of {} elements", kMostAttributeElements));
  const auto repeat = [&]<typename T>(const std::vector<T>& cycle) -> Attribute {
    std::vector<T> values(product(shape));
    if (cycle.empty() && !values.empty()) node.reject("the cycle is empty");
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = cycle[i % cycle.size()];
    return {std::move(values), shape};
  };
  const JsonNode cycle = node.at("cycle");
  return std::holds_alternative<std::vector<std::int64_t>>(cycle.as_attribute().value())
             ? repeat(cycle.as_ints())
             : repeat(cycle.as_floats());
}

CaseInput read_input(const std::string& name, const JsonNode& node, Fixtures& fixtures) {
  node.allow_keys({"dtype", "shape", "format", "strides", "data"});
  CaseInput input{name, read_desc(node), read_data(node, fixtures)};
  if (const auto format = node.find("format")) {
    const std::string name = lower_case(format->as_string());
    if (name == "channels_last") {
      input.desc.strides = channels_last_strides(input.desc.shape);
    } else if (name != "linear") {
      format->reject("expected linear or channels_last");
    }
  }
  if (const auto strides = node.find("strides")) {
    if (node.find("format")) strides->reject("an input has either a format or strides");
    input.desc.strides = read_strides(*strides, input.desc.shape);
  }
  return input;
}

CaseOutput read_output(const std::string& name, const JsonNode& node, Fixtures& fixtures) {
  node.allow_keys({"dtype", "shape", "tolerance", "relTolerance", "data"});
  CaseOutput output{.name = name, .data = read_data(node, fixtures)};
  if (const auto dtype = node.find("dtype")) output.dtype = read_dtype(*dtype);
  if (const auto shape = node.find("shape")) output.shape = read_shape(*shape);
  if (node.find("tolerance") || node.find("relTolerance")) {
    const Tolerance given{float_or(node, "tolerance", 0), float_or(node, "relTolerance", 0)};
    if (!(given.absolute >= 0 && given.relative >= 0))
      node.reject("a tolerance must be at least 0");
    output.tolerance = given;
  }
  return output;
}

Case read_call(const JsonNode& node, Fixtures& fixtures) {
  Case read;
  if (const auto attributes = node.find("attrs")) {
    for (const auto& [name, value] : attributes->members())
      read.attributes[name] = read_attribute(value);
  }
  for (const auto& [name, input] : node.at("inputs").members()) {
    read.inputs.push_back(read_input(name, input, fixtures));
  }
  if (const auto outputs = node.find("outputs")) {
    for (const auto& [name, output] : outputs->members()) {
      read.outputs.push_back(read_output(name, output, fixtures));
    }
  }
  return read;
}

Case read_case(const JsonNode& node, Fixtures& fixtures) {
  node.allow_keys({"name", "attrs", "inputs", "outputs", "error", "tunables", "provenance"});
  Case read = read_call(node, fixtures);
  read.name = node.at("name").as_string();
  if (const auto error = node.find("error")) read.error = error->as_string();
  if (const auto tunables = node.find("tunables")) read.tunables = tunables->as_attributes();
  return read;
}

}  // namespace

DType read_dtype(const JsonNode& node) {
  const std::string name = node.as_string();
  const auto dtype = parse_dtype(lower_case(name));
  if (!dtype) {
    node.reject(fmt::format("there is no type '{}'{}", name, suggestion(name, dtype_names())));
  }
  return *dtype;
}

Dims read_shape(const JsonNode& node) {
  Dims shape(node.as_ints());
  if (std::ssize(shape) > kHighestRank)
    node.reject(fmt::format("the shape has more than the limit of {} axes", kHighestRank));
  double elements = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0) node.reject("an extent cannot be negative");
    elements *= static_cast<double>(std::max<std::int64_t>(extent, 1));
  }
  if (elements > kMostCaseElements) {
    node.reject(
        fmt::format("the shape is larger than the limit of {} elements", kMostCaseElements));
  }
  return shape;
}

Case read_call(const JsonNode& node) {
  Fixtures none;
  return read_call(node, none);
}

CaseFile parse_case_file(std::string_view text, const std::string& origin) {
  const JsonNode root = JsonNode::parse(text, origin);
  root.allow_keys({"op", "cases", "fixtureArrays", "provenance", "$schema"});
  CaseFile file;
  if (const auto op = root.find("op")) file.op = op->as_string();
  Fixtures fixtures(root.find("fixtureArrays"));
  std::set<std::string> names;
  for (const JsonNode& node : root.at("cases").items()) {
    const Case& read = file.cases.emplace_back(read_case(node, fixtures));
    if (!names.insert(read.name).second) {
      node.reject(fmt::format("an earlier case is named '{}' too", read.name));
    }
  }
  return file;
}

}  // namespace opwright
