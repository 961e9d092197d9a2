#include <algorithm>
#include <limits>

#include "onnx/infer/shape_rule.hpp"

namespace opwright::onnx::rules {
namespace {

// The first input's elements under another shape.
void view_as(const Step& step, SymbolicSizes shape) {
  step.out = step.in(0);
  step.out.shape = std::move(shape);
}

SymbolicSizes part(const SymbolicSizes& sizes, std::size_t begin, std::size_t end) {
  return {sizes.begin() + begin, sizes.begin() + std::max(begin, end)};
}

// A position as Python's slices take it.
std::int64_t clamp_position(std::int64_t position, std::int64_t extent) {
  return std::clamp<std::int64_t>(position < 0 ? position + extent : position, 0, extent);
}

void shape(const Step& step) {
  step.out = {Type::int64, SymbolicSizes{SymbolicSize::unknown()}};
  const SymbolicSizes extents = step.shape(0);
  const std::int64_t rank = std::ssize(extents);
  step.out = list_of(part(extents, clamp_position(step.node.integer("start", 0), rank),
                          clamp_position(step.node.integer("end", rank), rank)));
}

void reshape(const Step& step) {
  SymbolicSizes target = step.listed_sizes(1);
  const std::optional<SymbolicSizes>& source = step.in(0).shape;
  for (std::size_t axis = 0; axis < target.size(); ++axis) {
    if (target[axis] != 0 || step.node.integer("allowzero", 0) != 0) continue;
    target[axis] = source && axis < source->size() ? (*source)[axis] : SymbolicSize::unknown();
  }
  const auto rest =
      std::ranges::find_if(target, [](const SymbolicSize& size) { return size.factor() < 0; });
  if (rest != target.end()) {
    *rest = 1;
    const SymbolicSizes totals = {source ? product(*source) : SymbolicSize::unknown(),
                                  product(target)};
    const std::optional<SymbolicSize> exact = totals[0].divided_by(totals[1]);
    *rest = exact ? *exact : SymbolicSize::result_of("quotient", totals);
  }
  view_as(step, target);
}

void flatten(const Step& step) {
  const SymbolicSizes source = step.shape(0);
  const std::size_t axis = clamp_position(step.node.integer("axis", 1), std::ssize(source));
  view_as(step, {product(part(source, 0, axis)), product(part(source, axis, source.size()))});
}

std::vector<bool> mask_of(const Ints& axes, std::size_t rank) {
  std::vector<bool> mask(rank);
  for (const std::int64_t axis : axes) mask[axis_of(axis, rank)] = true;
  need(std::ranges::count(mask, true) == std::ssize(axes));
  return mask;
}

void unsqueeze(const Step& step) {
  const Ints axes = need(step.list("axes", 1));
  const SymbolicSizes source = step.shape(0);
  SymbolicSizes target;
  auto next = source.begin();
  for (const bool is_new : mask_of(axes, source.size() + axes.size()))
    target.push_back(is_new ? 1 : *next++);
  view_as(step, target);
}

void squeeze(const Step& step) {
  const std::optional<Ints> axes = step.list("axes", 1);
  const SymbolicSizes source = step.shape(0);
  // Without axes it drops each extent of 1, and runtimes differ on whether an empty list says that.
  const bool is_open = axes ? axes->empty() : !step.in(0).has_static_shape();
  step.out.rank_varies = is_open;
  need(!is_open);
  const std::vector<bool> mask = mask_of(axes.value_or(Ints()), source.size());
  SymbolicSizes target;
  for (std::size_t axis = 0; axis < source.size(); ++axis) {
    if (axes ? !mask[axis] : source[axis] != 1) target.push_back(source[axis]);
  }
  view_as(step, target);
}

void transpose(const Step& step) {
  const Ints order = step.node.integers("perm");
  const SymbolicSizes source =
      step.in(0).shape || order.empty() ? step.shape(0) : unknown_sizes(order.size());
  SymbolicSizes target(source.rbegin(), source.rend());
  need(order.empty() || order.size() == source.size());
  for (std::size_t axis = 0; axis < order.size(); ++axis)
    target[axis] = source[axis_of(order[axis], source.size())];
  step.out.shape = target;
}

void concat(const Step& step) {
  SymbolicSizes target = step.shape(0);
  const std::size_t joined = axis_of(step.node.integer("axis", 0), target.size());
  for (std::size_t i = 1; i < step.inputs.size(); ++i) {
    const SymbolicSizes next = step.shape(i);
    need(next.size() == target.size());
    for (std::size_t axis = 0; axis < target.size(); ++axis) {
      if (axis == joined) {
        target[axis] = target[axis] + next[axis];
      } else if (!target[axis].number() && next[axis].is_in_terms_of_inputs()) {
        target[axis] = next[axis];
      }
    }
  }
  step.out.shape = target;
  need(joined == 0);
  SymbolicSizes elements;
  for (const TensorFacts& input : step.inputs) {
    const bool is_unknown_size =
        !input.elements && input.type == Type::int64 && input.shape == SymbolicSizes{1};
    const SymbolicSizes part =
        is_unknown_size ? SymbolicSizes{SymbolicSize::any_integer()} : need(input.elements);
    elements.insert(elements.end(), part.begin(), part.end());
  }
  step.out.elements = elements;
}

void split(const Step& step) {
  const SymbolicSizes source = step.shape(0);
  const std::size_t axis = axis_of(step.node.integer("axis", 0), source.size());
  const bool is_even = step.node.find("split") == nullptr && !step.has(1);
  const Ints lengths =
      step.has(1) ? step.in(1).integers().value_or(Ints()) : step.node.integers("split");
  const std::optional<SymbolicSize> share = source[axis].divided_by(std::ssize(step.outputs));
  for (std::size_t i = 0; i < step.outputs.size(); ++i) {
    step.outputs[i].shape.emplace(source)[axis] = i < lengths.size() ? lengths[i]
                                                  : is_even && share ? *share
                                                                     : SymbolicSize::unknown();
  }
}

void gather(const Step& step) {
  SymbolicSizes target = step.shape(0);
  const SymbolicSizes indices = step.shape(1);
  const std::size_t axis = axis_of(step.node.integer("axis", 0), target.size());
  target.insert(target.erase(target.begin() + axis), indices.begin(), indices.end());
  step.out.shape = target;
  need(step.in(0).has_rank(1));
  const SymbolicSizes source = need(step.in(0).elements);
  SymbolicSizes elements;
  for (const std::int64_t index : need(step.in(1).integers()))
    elements.push_back(source[axis_of(index, source.size())]);
  step.out.elements = elements;
}

void gather_nd(const Step& step) {
  const SymbolicSizes source = step.shape(0);
  SymbolicSizes target = step.shape(1);
  need(!target.empty());
  const std::int64_t batch_axes = step.node.integer("batch_dims", 0);
  const std::int64_t named_axes = need(target.back().number());
  need(batch_axes >= 0 && named_axes >= 0 && named_axes <= std::ssize(source) - batch_axes);
  target.pop_back();
  target.insert(target.end(), source.begin() + batch_axes + named_axes, source.end());
  step.out.shape = target;
}

void non_zero(const Step& step) {
  step.out.type = Type::int64;
  const std::int64_t rank = std::ssize(step.shape(0));
  need(rank > 0);  // Runtimes differ on a scalar.
  step.out.shape = {rank, SymbolicSize::unknown()};
}

SymbolicSize slice_length(const SymbolicSize& extent, const SymbolicSize& start,
                          const SymbolicSize& end, const SymbolicSize& stride) {
  if (extent.number() >= 0 && start.number() && end.number() && stride.number() > 0) {
    const std::int64_t span = clamp_position(end.factor(), extent.factor()) -
                              clamp_position(start.factor(), extent.factor());
    return span <= 0 ? 0 : (span - 1) / stride.factor() + 1;
  }
  const bool reaches_end =
      end == extent || end.number() >= std::numeric_limits<std::int32_t>::max();
  if (start == 0 && stride == 1 && reaches_end) return extent;
  return SymbolicSize::result_of("slice", {extent, start, end, stride});
}

void slice(const Step& step) {
  SymbolicSizes target = step.shape(0);
  step.out.shape = unknown_sizes(target.size());
  const std::optional<Ints> axes = step.list("axes", 3);
  const auto bounds = [&](std::string_view attribute, std::size_t input) {
    const Ints old = step.node.integers(attribute);
    if (!step.has(input)) return SymbolicSizes(old.begin(), old.end());
    return axes && !step.in(input).elements ? unknown_sizes(axes->size())
                                            : step.listed_sizes(input);
  };
  const SymbolicSizes starts = bounds("starts", 1);
  const SymbolicSizes ends = bounds("ends", 2);
  const SymbolicSizes strides = step.has(4) ? bounds("steps", 4) : SymbolicSizes(starts.size(), 1);
  need(ends.size() == starts.size() && strides.size() == starts.size() &&
       (!axes || axes->size() == starts.size()));
  for (std::int64_t i = 0; i < std::ssize(starts); ++i) {
    SymbolicSize& extent = target[axis_of(axes ? (*axes)[i] : i, target.size())];
    extent = slice_length(extent, starts[i], ends[i], strides[i]);
  }
  step.out.shape = target;
  need(target.size() == 1 && strides == SymbolicSizes{1});
  const SymbolicSizes source = need(step.in(0).elements);
  step.out.elements = part(source, clamp_position(need(starts[0].number()), std::ssize(source)),
                           clamp_position(need(ends[0].number()), std::ssize(source)));
}

void tile(const Step& step) {
  SymbolicSizes target = step.shape(0);
  const SymbolicSizes repeats = step.listed_sizes(1);
  need(repeats.size() == target.size());
  std::ranges::transform(target, repeats, target.begin(), std::multiplies());
  step.out.shape = target;
}

void pad(const Step& step) {
  SymbolicSizes target = step.shape(0);
  const Ints pads =
      step.has(1) ? step.in(1).integers().value_or(Ints()) : step.node.integers("pads");
  const bool is_known = pads.size() == 2 * target.size() && !step.has(3);
  for (std::size_t axis = 0; axis < target.size(); ++axis) {
    target[axis] = is_known ? target[axis] + (SymbolicSize(pads[axis]) + pads[axis + target.size()])
                            : SymbolicSize::unknown();
  }
  step.out.shape = target;
}

void depth_to_space(const Step& step) {
  const SymbolicSizes x = step.shape(0);
  const SymbolicSize block = step.node.integer("blocksize", 1);
  need(x.size() == 4);
  step.out.shape = {x[0], need(x[1].divided_by(block * block)), x[2] * block, x[3] * block};
}

}  // namespace

std::vector<ShapeRule> layout_rules() {
  return {
      {"Shape", shape},
      {"Size",
       [](const Step& step) {
         step.out = {Type::int64, SymbolicSizes()};
         step.out.elements = {product(step.shape(0))};
       }},
      {"Reshape", reshape},
      {"Flatten", flatten},
      {"Unsqueeze", unsqueeze},
      {"Squeeze", squeeze},
      {"Transpose", transpose},
      {"Concat", concat},
      {"Split", split},
      {"Gather", gather},
      {"GatherElements", [](const Step& step) { step.out.shape = step.shape(1); }},
      {"GatherND", gather_nd},
      {"NonZero", non_zero},
      {"Slice", slice},
      {"Tile", tile},
      {"Pad", pad},
      {"DepthToSpace", depth_to_space},
  };
}

}  // namespace opwright::onnx::rules
