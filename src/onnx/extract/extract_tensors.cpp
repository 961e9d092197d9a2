#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>

#include "onnx/extract/extract_parts.hpp"
#include "opwright/error.hpp"

namespace opwright::onnx {
namespace {

// One property of a tensor in each use of the operator; nothing where the use leaves the tensor
// out.
template <typename T>
using Samples = std::vector<std::optional<T>>;

// Whether `source` gives `samples` in every use that has them.
template <typename T>
bool follows(const Samples<T>& samples, const Samples<T>& source) {
  return std::ranges::equal(samples, source, [](auto& a, auto& b) { return !a || a == b; });
}

template <typename T>
std::vector<T> given(const Samples<T>& samples) {
  std::vector<T> values;
  for (const std::optional<T>& sample : samples) {
    if (sample) values.push_back(*sample);
  }
  return values;
}

template <typename T, typename Part = std::identity>
bool all_agree(const std::vector<T>& values, Part part = {}) {
  return std::ranges::adjacent_find(values, std::not_equal_to(), part) == values.end();
}

struct Observed {
  TensorSpec spec;
  bool is_input = false;
  Samples<Type> types;
  Samples<SymbolicSizes> shapes;
  /// Whether some use has the tensor, but does not show its rank.
  bool lacks_rank = false;
  /// Of a variadic input: the axes along which the parts of one node differ,
  std::set<std::size_t> uneven_axes;
  /// and for each axis, the sum of the parts' extents.
  std::vector<Samples<SymbolicSize>> totals;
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
      const TensorFacts value = is_given ? (inputs ? use.inputs : use.outputs)[i] : TensorFacts();
      tensor.spec.optional |= !is_given;
      tensor.lacks_rank |= is_given && !value.shape;
      tensor.shapes.push_back(value.shape);
      tensor.types.push_back(is_given ? std::optional(value.type) : std::nullopt);
    }
  }
  return tensors;
}

// The position of the first part of a variadic input. It takes several extra inputs at some node,
// all of one type and rank, to make that likelier than optional inputs.
std::optional<std::size_t> variadic_start(const std::vector<Use>& uses, const OpSpec& spec) {
  constexpr std::size_t kMostOptional = 2;
  const auto count_of = [](const Use& use) { return use.inputs.size(); };
  const std::size_t fewest = count_of(*std::ranges::min_element(uses, {}, count_of));
  const std::size_t most = count_of(*std::ranges::max_element(uses, {}, count_of));
  if (fewest == 0 || most - fewest <= kMostOptional || !shape_inputs_of(spec).empty())
    return std::nullopt;
  const auto kind_of = [](const TensorFacts& input) {
    return std::pair(input.type, input.shape ? std::ssize(*input.shape) : -1);
  };
  std::size_t start = 0;
  for (const Use& use : uses) {
    if (std::ranges::count(use.node.inputs, "") > 0) return std::nullopt;
    for (std::size_t i = 1; i < use.inputs.size(); ++i) {
      if (kind_of(use.inputs[i]) != kind_of(use.inputs[i - 1])) start = std::max(start, i);
    }
  }
  return start < fewest ? std::optional(start) : std::nullopt;
}

// A use for each part of each node, with that part as its last input. So whatever is found to hold
// in every use holds for every part.
std::vector<Use> use_for_each_part(const std::vector<Use>& uses, std::size_t start) {
  std::vector<Use> parts;
  for (Use use : uses) {
    const std::vector<TensorFacts> inputs = use.inputs;
    use.inputs.resize(start + 1);
    use.node.inputs.resize(start + 1);
    // Of the attributes only single values are still needed, and weights are large.
    std::erase_if(use.node.attributes, [](const Attribute& attribute) {
      return attribute.kind != Attribute::Kind::integer &&
             attribute.kind != Attribute::Kind::string;
    });
    for (std::size_t i = start; i < inputs.size(); ++i)
      parts.emplace_back(use).inputs.back() = inputs[i];
  }
  return parts;
}

// In the order of their first use. Empty unless every use shows one that opwright has.
std::vector<DType> dtypes_of(const Observed& tensor, Names& notes) {
  const std::string& name = tensor.spec.name;
  const std::vector<Type> types = given(tensor.types);
  if (std::ranges::count(types, Type::unknown) > 0) {
    notes.push_back(fmt::format("the model does not show the type of {}{}", name,
                                all_agree(types) ? "" : " at every node, so it is left open"));
    return {};
  }
  std::vector<DType> dtypes;
  for (const Type type : types) {
    const std::optional<DType> dtype = dtype_of(type);
    if (!dtype) {
      notes.push_back(
          fmt::format("{} is {}, which opwright does not have, so its type is left open", name,
                      to_string(type)));
      return {};
    }
    if (std::ranges::count(dtypes, *dtype) == 0) dtypes.push_back(*dtype);
  }
  return dtypes;
}

// The attribute that names the output's type at every node, by ONNX's number or by name, or null.
const AttributeSpec* type_source(const Observed& output, const std::vector<Use>& uses,
                                 const OpSpec& spec) {
  for (const AttributeSpec& attribute : spec.attributes) {
    const auto names_type = [&](const Use& use, const std::optional<Type>& type) {
      if (!type) return true;
      return attribute.dtype ? use.node.integer(attribute.name, 0) == static_cast<int>(*type)
                             : use.node.string(attribute.name, "") == to_string(*type);
    };
    if (!attribute.shape && !attribute.optional &&
        std::ranges::equal(uses, output.types, names_type))
      return &attribute;
  }
  return nullptr;
}

void add_types(std::vector<Observed>& tensors, const std::vector<Use>& uses, OpSpec& spec,
               Names& notes) {
  std::vector<Samples<Type>> variables;
  for (Observed& tensor : tensors) {
    const std::vector<DType> dtypes = dtypes_of(tensor, notes);
    if (dtypes.size() <= 1) {
      tensor.spec.dtypes = dtypes;
      continue;
    }
    const std::size_t variable =
        std::ranges::find_if(variables, [&](auto& other) { return follows(tensor.types, other); }) -
        variables.begin();
    if (variable == variables.size()) {
      if (const auto* source = tensor.is_input ? nullptr : type_source(tensor, uses, spec)) {
        tensor.spec.dtypes = dtypes;
        tensor.spec.type_from = source->name;
        continue;
      }
      notes.push_back(fmt::format("the type of {} differs between nodes ({}), {}", tensor.spec.name,
                                  fmt::join(to_strings(dtypes), ", "),
                                  tensor.is_input ? "so it may be any of those"
                                                  : "and follows no input's, so it is left open"));
      if (!tensor.is_input) continue;
      variables.push_back(tensor.types);
      spec.types.push_back({variable == 0 ? "T" : fmt::format("T{}", variable + 1), dtypes});
    }
    tensor.spec.type_variable = spec.types[variable].name;
  }
}

// Nothing unless every use that has the tensor shows the same one.
std::optional<std::size_t> rank_of(const Observed& tensor) {
  const std::vector<SymbolicSizes> shapes = given(tensor.shapes);
  if (tensor.lacks_rank || shapes.empty() || !all_agree(shapes, &SymbolicSizes::size))
    return std::nullopt;
  return shapes[0].size();
}

Samples<SymbolicSize> extents_of(const Observed& tensor, std::size_t axis) {
  Samples<SymbolicSize> sizes;
  for (const std::optional<SymbolicSizes>& shape : tensor.shapes)
    sizes.push_back(shape ? std::optional((*shape)[axis]) : std::nullopt);
  return sizes;
}

// `parts` is the last input of `use_for_each_part(uses, start)`.
void compare_parts(const std::vector<Use>& uses, std::size_t start, Observed& parts) {
  parts.spec.variadic = true;
  for (std::size_t axis = 0; axis < rank_of(parts).value_or(0); ++axis) {
    const SymbolicSizes extents = given(extents_of(parts, axis));
    Samples<SymbolicSize>& totals = parts.totals.emplace_back();
    auto next = extents.begin();
    for (const Use& use : uses) {
      const SymbolicSizes own(next, next + static_cast<std::ptrdiff_t>(use.inputs.size() - start));
      next += std::ssize(own);
      if (!all_agree(own)) parts.uneven_axes.insert(axis);
      totals.insert(totals.end(), own.size(),
                    std::accumulate(own.begin(), own.end(), SymbolicSize()));
    }
  }
}

// Names the extents of the inputs, and writes those of the outputs in terms of them.
class ShapeWriter {
 public:
  ShapeWriter(const OpSpec& spec, const std::vector<Observed>& tensors) {
    for (const AttributeSpec& attribute : spec.attributes) taken_.insert(attribute.name);
    for (const Observed& tensor : tensors) taken_.insert(tensor.spec.name);
  }

  std::optional<Shape> shape_of(const Observed& tensor) {
    const std::optional<std::size_t> rank = rank_of(tensor);
    if (!rank) return std::nullopt;
    Shape shape;
    for (std::size_t axis = 0; axis < *rank; ++axis) {
      // A name would ask all the parts of a variadic input for the same extent.
      shape.push_back(parse_extent(tensor.uneven_axes.contains(axis)
                                       ? "_"
                                       : extent_of(extents_of(tensor, axis), tensor, axis)));
    }
    for (std::size_t axis = 0; axis < tensor.totals.size(); ++axis) {
      symbols_.push_back({fmt::format("sum(part[{}] for part in {})", axis, tensor.spec.name),
                          tensor.totals[axis], &tensor, axis});
    }
    return shape;
  }

 private:
  struct Symbol {
    std::string name;
    Samples<SymbolicSize> sizes;
    const Observed* tensor;
    std::size_t axis;
  };

  std::string extent_of(const Samples<SymbolicSize>& sizes, const Observed& tensor,
                        std::size_t axis) {
    const SymbolicSizes values = given(sizes);
    const bool is_number = values[0].number().has_value();
    if (all_agree(values) && values[0].number() >= 0) return std::to_string(values[0].factor());

    const Symbol* match = nullptr;
    for (const Symbol& symbol : symbols_) {
      // That a model's images are all square does not mean that they must be.
      if (!follows(sizes, symbol.sizes) || (is_number && symbol.tensor == &tensor)) continue;
      if (match == nullptr || (symbol.axis == axis && match->axis != axis)) match = &symbol;
    }
    if (match != nullptr) return match->name;
    const std::string stated = all_agree(values, &SymbolicSize::name) ? values[0].name() : "";
    if (!tensor.is_input) return is_formula(stated) ? stated : "_";

    std::string name = stated;
    while (quote_name(name) != name || !taken_.insert(name).second)
      name = fmt::format("d{}", unnamed_++);
    if (name == stated && !tensor.spec.optional) stated_.insert(name);
    symbols_.push_back({name, sizes, &tensor, axis});
    return name;
  }

  // PyTorch's exporter names an extent by how it is computed, as "2*height".
  bool is_formula(const std::string& text) const {
    try {
      // A bare name would have been matched above, if it stood for that input's extent here.
      const std::vector<NameUse> names = names_in(parse_expr(text));
      return !names.empty() && !stated_.contains(text) &&
             std::ranges::all_of(names, [&](const NameUse& use) {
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

// The required input before it whose shape it has in every use, or null. With no type of its own, a
// tensor that is `like` another would claim that one's type too.
const Observed* model_for(const Observed& tensor, const std::vector<Observed>& tensors) {
  if (tensor.lacks_rank || !tensor.spec.has_type()) return nullptr;
  for (const Observed* other = tensors.data(); other != &tensor && other->is_input; ++other) {
    if (!other->spec.optional && follows(tensor.shapes, other->shapes)) return other;
  }
  return nullptr;
}

// The rank of an output that only some uses show, unless a rank differs between any uses.
std::optional<std::size_t> likely_rank(const Observed& output,
                                       const std::vector<Observed>& tensors) {
  const auto has_one_rank = [](const Observed& tensor) {
    return all_agree(given(tensor.shapes), &SymbolicSizes::size);
  };
  const std::vector<SymbolicSizes> shapes = given(output.shapes);
  if (shapes.empty() || shapes[0].empty() || !std::ranges::all_of(tensors, has_one_rank))
    return std::nullopt;
  return shapes[0].size();
}

// Says where an input's shape is left open although some use shows more.
void note_open_extents(const Observed& tensor, Names& notes) {
  const std::optional<std::size_t> rank = rank_of(tensor);
  if (!rank && (tensor.lacks_rank || !given(tensor.shapes).empty())) {
    notes.push_back(fmt::format(
        "the model does not show one rank for {}, so its shape is left open", tensor.spec.name));
  }
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < rank.value_or(0); ++axis) {
    const SymbolicSizes values = given(extents_of(tensor, axis));
    if (!all_agree(values, &SymbolicSize::number) && !tensor.uneven_axes.contains(axis))
      axes.push_back(axis);
  }
  if (axes.empty()) return;
  notes.push_back(
      fmt::format("along {} {}, the extent of {} is a number at one node and unknown or different "
                  "at another, so "
                  "it is left open",
                  axes.size() == 1 ? "axis" : "axes", fmt::join(axes, ", "), tensor.spec.name));
}

}  // namespace

void extract_tensors(const std::vector<Use>& uses, OpSpec& spec, Names& notes) {
  const std::optional<std::size_t> start = variadic_start(uses, spec);
  const std::vector<Use> samples = start ? use_for_each_part(uses, *start) : uses;
  std::vector<Observed> tensors = observe(samples, true);
  if (start) compare_parts(uses, *start, tensors.back());
  std::ranges::move(observe(samples, false), std::back_inserter(tensors));
  add_types(tensors, samples, spec, notes);

  ShapeWriter writer(spec, tensors);
  for (const Observed& tensor : tensors) {
    TensorSpec& written = (tensor.is_input ? spec.inputs : spec.outputs).emplace_back(tensor.spec);
    Form& form = written.forms.front();
    if (const Observed* source = model_for(tensor, tensors)) {
      form.like = source->spec.name;
      continue;
    }
    form.shape = writer.shape_of(tensor);
    if (tensor.is_input) {
      note_open_extents(tensor, notes);
    } else if (const auto rank = form.shape ? std::nullopt : likely_rank(tensor, tensors)) {
      form.shape = Shape(*rank);
      notes.push_back(fmt::format("only some nodes show that {} has rank {}", written.name, *rank));
    }
    if (!tensor.is_input &&
        (!form.shape || std::ranges::count(*form.shape, Extent::Kind::any, &Extent::kind) > 0)) {
      notes.push_back(fmt::format(
          "the model does not show how the shape of {} follows from the inputs; {}", written.name,
          form.shape ? "replace each _ in its `shape`" : "give it a `shape`, or `like: input0`"));
    }
  }
}

}  // namespace opwright::onnx
