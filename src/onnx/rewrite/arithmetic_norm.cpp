// Which of our norms a formula is, by the axes that it reduces.

#include <algorithm>
#include <numeric>

#include "onnx/rewrite/group_norm_forms.hpp"
#include "onnx/rewrite/norm_formula.hpp"

namespace opwright::onnx {
namespace {

Ints axes_from(std::int64_t first, std::int64_t end) {
  Ints axes(std::max<std::int64_t>(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

// Where the channels are in the tensor that is reduced: at one axis, or as groups and their
// channels.
struct Arrangement {
  bool is_per_pixel;
  bool channels_last;
  Ints channel_axes;
  /// What splits the channels into groups, if anything does.
  const Node* split = nullptr;
};

std::optional<Arrangement> arrangement_of(const GraphEditor& editor, const Reduction& reduction,
                                          const SymbolicSizes& shape) {
  const std::int64_t rank = std::ssize(shape);
  const Ints& axes = reduction.axes;
  if (const Node* split = editor.producer(reduction.spellings[0], "Reshape")) {
    Ints all_but_groups = axes_from(1, rank - 2);
    all_but_groups.push_back(rank - 1);
    const SymbolicSizes whole = editor.value(split->input(0)).shape.value_or(SymbolicSizes());
    if (rank >= 3 && whole.size() >= 2 && whole[0] == shape[0]) {
      if (axes == all_but_groups && rank > 3 && whole.back() == shape[rank - 2] * shape[rank - 1])
        return Arrangement{false, true, {rank - 2, rank - 1}, split};
      if (axes == axes_from(2, rank) && whole[1].divided_by(shape[1]) && whole[1] != shape[1])
        return Arrangement{false, false, {1, 2}, split};
    }
  }
  if (rank < 3) return std::nullopt;
  if (axes == Ints{1}) return Arrangement{true, false, {1}};
  // Runtimes fuse a transformer's own norms with much more, so those of rank 3 stay.
  if (axes == Ints{rank - 1})
    return rank > 3 ? std::optional(Arrangement{true, true, {rank - 1}}) : std::nullopt;
  if (axes == axes_from(2, rank)) return Arrangement{false, false, {1}};
  if (axes == axes_from(1, rank - 1)) return Arrangement{false, true, {rank - 1}};
  return std::nullopt;
}

// Whether it broadcasts over `shape` with one value for each channel.
bool is_weight(const TensorFacts& value, const SymbolicSizes& shape, const Ints& channel_axes,
               std::int64_t channels) {
  if (!value.shape || value.shape->size() > shape.size() || product(*value.shape) != channels)
    return false;
  const std::size_t missing = shape.size() - value.shape->size();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const bool is_channels = std::ranges::count(channel_axes, axis) > 0;
    if ((axis < missing ? 1 : (*value.shape)[axis - missing]) != (is_channels ? shape[axis] : 1))
      return false;
  }
  return true;
}

}  // namespace

std::optional<GroupNormMatch> match_arithmetic_norm(const Rewrite& rewrite, const Node& root) {
  const GraphEditor& editor = rewrite.editor;
  const std::optional<Reduction> reduction =
      editor.is_editable(root) ? reduction_under(editor, root) : std::nullopt;
  if (!reduction) return std::nullopt;
  const SymbolicSizes shape = editor.value(reduction->spellings[0]).shape.value_or(SymbolicSizes());
  const std::optional<Arrangement> found = arrangement_of(editor, *reduction, shape);
  if (!found) return std::nullopt;

  GroupNormMatch match{
      .shape = found->split != nullptr ? rewrite.require_shape(found->split->input(0)) : shape,
      .channels_last = found->channels_last};
  match.channels = match.shape[match.channel_axis()].number().value_or(0);
  match.groups = found->is_per_pixel ? 1 : shape[found->channel_axes[0]].number().value_or(0);
  const std::int64_t most_channels = found->is_per_pixel ? 1 << 16 : 1 << 20;
  if (match.shape.size() > 5 || match.groups <= 0 || match.channels <= 0 ||
      match.channels > most_channels)
    return std::nullopt;
  const std::optional<NormFormula> formula =
      formula_through(editor, root, *reduction, [&](const std::string& name) {
        return is_weight(editor.value(name), shape, found->channel_axes, match.channels);
      });
  if (!formula || (!found->is_per_pixel && formula->mode != "layer")) return std::nullopt;

  match.x = formula->x;
  match.type = rewrite.require_type(match.x);
  match.gamma = {.name = formula->gamma, .otherwise = 1, .gain = formula->gain};
  match.beta = {.name = formula->beta};
  match.epsilon = formula->epsilon;
  match.mode = found->is_per_pixel ? formula->mode : "";
  match.nodes = formula->nodes;
  if (found->split != nullptr) {
    const Node* back = editor.sole_reader(match.nodes.back()->output(), "Reshape");
    match.x = found->split->input(0);
    if (back == nullptr || editor.value(back->output()).shape != match.shape ||
        editor.value(match.x).type != match.type)
      return std::nullopt;
    match.nodes.push_back(back);
  }
  take_weights(editor, match);
  return match;
}

}  // namespace opwright::onnx
