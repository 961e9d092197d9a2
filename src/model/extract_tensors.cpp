#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "model/extract_parts.hpp"
#include "opwright/error.hpp"

namespace opwright::onnx {
namespace {

// One property of a tensor in each use of the operator; nothing where the use does not show it.
template <typename T>
using Samples = std::vector<std::optional<T>>;

// Whether `source` gives `samples` in every use that shows them.
template <typename T>
bool follows(const Samples<T>& samples, const Samples<T>& source) {
  return std::ranges::equal(samples, source, [](auto& a, auto& b) { return !a || a == b; });
}

template <typename T>
std::vector<T> distinct(const Samples<T>& samples) {
  std::vector<T> values;
  for (const std::optional<T>& sample : samples) {
    if (sample && std::ranges::count(values, *sample) == 0) values.push_back(*sample);
  }
  return values;
}

struct Observed {
  TensorSpec spec;
  bool is_input = false;
  Samples<Type> types;
  Samples<Sizes> shapes;
};

std::vector<Observed> observe(const std::vector<Use>& uses, bool inputs) {
  std::size_t count = 0;
  for (const Use& use : uses) count = std::max(count, (inputs ? use.inputs : use.outputs).size());
  std::vector<Observed> tensors(count);
  for (std::size_t i = 0; i < count; ++i) {
    Observed& tensor = tensors[i];
    tensor.is_input = inputs;
    tensor.spec.name = fmt::format("{}{}", inputs ? "input" : "output", i);
    for (const Use& use : uses) {
      const bool is_given = !(inputs ? use.node.input(i) : use.node.output(i)).empty();
      const Value value = is_given ? (inputs ? use.inputs : use.outputs)[i] : Value();
      tensor.spec.optional |= !is_given;
      tensor.shapes.push_back(value.shape);
      tensor.types.push_back(value.type == Type::unknown ? std::nullopt
                                                         : std::optional(value.type));
    }
  }
  return tensors;
}

void add_types(std::vector<Observed>& tensors, OpSpec& spec, Names& notes) {
  std::vector<Samples<Type>> variables;
  for (Observed& tensor : tensors) {
    std::vector<DType> dtypes;
    for (const Type type : distinct(tensor.types)) {
      if (const std::optional<DType> dtype = dtype_of(type)) {
        dtypes.push_back(*dtype);
      } else {
        notes.push_back(fmt::format("{} is {}, which opwright does not have", tensor.spec.name,
                                    to_string(type)));
      }
    }
    if (distinct(tensor.types).empty() && !tensor.spec.optional)
      notes.push_back(fmt::format("the model does not show the type of {}", tensor.spec.name));
    const std::size_t variable =
        std::ranges::find_if(variables, [&](auto& other) { return follows(tensor.types, other); }) -
        variables.begin();
    if (dtypes.size() <= 1) {
      tensor.spec.dtypes = dtypes;
      continue;
    }
    if (variable == variables.size()) {
      variables.push_back(tensor.types);
      spec.types.push_back({variable == 0 ? "T" : fmt::format("T{}", variable + 1), dtypes});
    }
    tensor.spec.type_variable = spec.types[variable].name;
  }
}

// Names the extents of the inputs, and writes those of the outputs in terms of them.
class ShapeWriter {
 public:
  ShapeWriter(const OpSpec& spec, const std::vector<Observed>& tensors) {
    for (const AttributeSpec& attribute : spec.attributes) taken_.insert(attribute.name);
    for (const Observed& tensor : tensors) taken_.insert(tensor.spec.name);
  }

  // Nothing unless the uses show one rank.
  std::optional<Shape> shape_of(const Observed& tensor) {
    const std::vector<Sizes> shapes = distinct(tensor.shapes);
    const auto has_other_rank = [&](const Sizes& other) {
      return other.size() != shapes[0].size();
    };
    if (shapes.empty() || std::ranges::any_of(shapes, has_other_rank)) return std::nullopt;
    Shape shape;
    for (std::size_t axis = 0; axis < shapes[0].size(); ++axis) {
      Samples<Size> sizes;
      for (const std::optional<Sizes>& sample : tensor.shapes)
        sizes.push_back(sample ? std::optional((*sample)[axis]) : std::nullopt);
      shape.push_back(parse_extent(extent_of(sizes, tensor, axis)));
    }
    return shape;
  }

 private:
  struct Symbol {
    std::string name;
    Samples<Size> sizes;
    const Observed* tensor;
    std::size_t axis;
  };

  std::string extent_of(const Samples<Size>& sizes, const Observed& tensor, std::size_t axis) {
    const Sizes values = distinct(sizes);
    const bool is_number = values[0].number().has_value();
    if (values.size() == 1 && values[0].number() >= 0) return std::to_string(values[0].factor());

    const Symbol* match = nullptr;
    for (const Symbol& symbol : symbols_) {
      // That a model's images are all square does not mean that they must be.
      if (!follows(sizes, symbol.sizes) || (is_number && symbol.tensor == &tensor)) continue;
      if (match == nullptr || (symbol.axis == axis && match->axis != axis)) match = &symbol;
    }
    if (match != nullptr) return match->name;
    const std::string stated = values.size() == 1 ? values[0].name() : "";
    if (!tensor.is_input) return is_formula(stated) ? stated : "_";

    std::string name = stated;
    while (quote_name(name) != name || !taken_.insert(name).second)
      name = fmt::format("d{}", unnamed_++);
    if (name == stated) stated_.insert(name);
    symbols_.push_back({name, sizes, &tensor, axis});
    return name;
  }

  // PyTorch's exporter names an extent by how it is computed, as "2*height".
  bool is_formula(const std::string& text) const {
    try {
      const std::vector<NameUse> names = names_in(parse_expr(text));
      return !names.empty() && std::ranges::all_of(names, [&](const NameUse& use) {
        return use.as == NameUse::As::value && stated_.contains(use.name);
      });
    } catch (const Error&) {
      return false;
    }
  }

  std::set<std::string> taken_;
  std::set<std::string> stated_;
  std::vector<Symbol> symbols_;
  int unnamed_ = 0;
};

// The required input before it whose shape it has in every use, or null.
const Observed* model_for(const Observed& tensor, const std::vector<Observed>& tensors) {
  if (distinct(tensor.shapes).empty()) return nullptr;
  for (const Observed* other = tensors.data(); other != &tensor && other->is_input; ++other) {
    if (!other->spec.optional && follows(tensor.shapes, other->shapes)) return other;
  }
  return nullptr;
}

}  // namespace

void extract_tensors(const std::vector<Use>& uses, OpSpec& spec, Names& notes) {
  std::vector<Observed> tensors = observe(uses, true);
  std::ranges::move(observe(uses, false), std::back_inserter(tensors));
  add_types(tensors, spec, notes);

  ShapeWriter writer(spec, tensors);
  for (const Observed& tensor : tensors) {
    TensorSpec& written = (tensor.is_input ? spec.inputs : spec.outputs).emplace_back(tensor.spec);
    Form& form = written.forms.front();
    if (const Observed* source = model_for(tensor, tensors)) {
      form.like = source->spec.name;
      continue;
    }
    form.shape = writer.shape_of(tensor);
    if (!tensor.is_input &&
        (!form.shape || std::ranges::count(*form.shape, Extent::Kind::any, &Extent::kind) > 0)) {
      notes.push_back(fmt::format(
          "the model does not show how the shape of {} follows from the inputs; {}", written.name,
          form.shape ? "replace each _ in its `shape`" : "give it a `shape`, or `like: input0`"));
    }
  }
}

}  // namespace opwright::onnx
