#include "onnx/rewrite/attention_levels.hpp"

#include <algorithm>

namespace opwright::onnx {
namespace {

std::optional<std::int64_t> only_integer(const GraphEditor& editor, const std::string& name) {
  const Ints values = editor.value(name).integers().value_or(Ints());
  return values.size() == 1 ? std::optional(values[0]) : std::nullopt;
}

std::optional<std::int64_t> length_before(const GraphEditor& editor, const Node& split,
                                          std::size_t output, std::int64_t axis) {
  std::int64_t length = 0;
  for (std::size_t i = 0; i < output; ++i) {
    const std::optional<SymbolicSizes>& shape = editor.value(split.output(i)).shape;
    if (!shape || std::ssize(*shape) <= axis || !(*shape)[axis].number()) return std::nullopt;
    length += (*shape)[axis].factor();
  }
  return length;
}

}  // namespace

std::optional<Piece> Piece::behind(const GraphEditor& editor, const std::string& name,
                                   std::int64_t axis) {
  const std::string piece = editor.unshaped(name);
  const Node* cut = editor.producer(piece);
  if (cut == nullptr) return std::nullopt;
  const std::optional<SymbolicSizes>& shape = editor.value(cut->input(0)).shape;
  const auto is_axis = [&](std::optional<std::int64_t> given) {
    return given == axis || (shape && given == axis - std::ssize(*shape));
  };
  if (cut->is("Split") && is_axis(cut->integer("axis", 0))) {
    const auto output =
        static_cast<std::size_t>(std::ranges::find(cut->outputs, piece) - cut->outputs.begin());
    return Piece{cut, output, length_before(editor, *cut, output, axis)};
  }
  const bool is_dense = cut->input(4).empty() || editor.value(cut->input(4)).is_all(1);
  if (!cut->is("Slice") || !is_dense || !is_axis(only_integer(editor, cut->input(3))))
    return std::nullopt;
  const std::optional<std::int64_t> start = only_integer(editor, cut->input(1));
  return Piece{cut, 0, start >= 0 ? start : std::nullopt};
}

LevelTables::LevelTables(const Rewrite& rewrite, std::string value, std::vector<Level> levels)
    : editor_(rewrite.editor), value_(std::move(value)), levels_(std::move(levels)) {
  for (const Level& level : levels_) {
    const SymbolicSizes image = rewrite.require_shape(level.image);
    is_constant_ &= level.pixels.start && image[2].number() > 0 && image[3].number() > 0;
  }
  if (is_constant_) return;
  for (const Level& level : levels_) {
    const Node* reshape = editor_.producer(level.image, "Reshape");
    require(reshape != nullptr && editor_.value(reshape->input(0)).has_rank(3),
            "the sizes of its levels are neither constant nor those of one Reshape");
  }
}

std::array<std::string, 2> LevelTables::add() const {
  return is_constant_ ? add_constants() : add_computed();
}

std::array<std::string, 2> LevelTables::add_constants() const {
  Ints sides;
  Ints starts;
  for (const Level& level : levels_) {
    const SymbolicSizes image = editor_.value(level.image).shape.value();
    for (std::int64_t row = 0; row < level.rows; ++row) {
      sides.insert(sides.end(), {image[2].factor(), image[3].factor()});
      starts.push_back(level.pixels.start.value());
    }
  }
  const auto table = [&](Ints dims, const Ints& numbers) {
    return editor_.add_constant(
        {.type = Type::int32, .dims = std::move(dims), .int32_data = numbers});
  };
  return {table({std::ssize(starts), 2}, sides), table({std::ssize(starts)}, starts)};
}

// The model's own cuts and Reshapes are applied to the pixels' indices. So a negative start or a
// size of -1 means what it did, and the copies of the values are no longer needed.
std::array<std::string, 2> LevelTables::add_computed() const {
  const auto add = [&](const char* op, Names inputs) {
    return editor_.add(op, std::move(inputs)).output();
  };
  const auto joined = [&](Names parts) {
    return editor_.add("Concat", std::move(parts)).set_integer("axis", 0).output();
  };
  const auto scalar = [&](std::int64_t number) {
    return editor_.add_constant({.type = Type::int64, .int64_data = {number}});
  };
  const std::string pixels = add("Gather", {add("Shape", {value_}), scalar(1)});
  const std::string indices =
      editor_.add_reshape(add("Range", {scalar(0), pixels, scalar(1)}), {1, 1, -1});
  Names sides;
  Names starts;
  for (const Level& level : levels_) {
    const Node& reshape = *editor_.producer(level.image);
    const std::string piece = add_cut(level.pixels, indices);
    const std::string shape =
        joined({editor_.add_list({1, 1}), editor_.add_slice(reshape.input(1), 0, 2, 4)});
    Node& image = editor_.add("Reshape", {piece, shape});
    image.attributes = reshape.attributes;
    sides.insert(sides.end(), level.rows,
                 editor_.add_slice(add("Shape", {image.output()}), 0, 2, 4));
    starts.insert(starts.end(), level.rows,
                  editor_.add_slice(editor_.add_reshape(piece, {-1}), 0, 0, 1));
  }
  return {editor_.add_cast(editor_.add_reshape(joined(sides), {-1, 2}), Type::int32),
          editor_.add_cast(joined(starts), Type::int32)};
}

// Cuts the same piece out of the last of three axes.
std::string LevelTables::add_cut(const Piece& piece, const std::string& whole) const {
  const Node& cut = *piece.cut;
  if (cut.is("Slice")) {
    const Type type = editor_.value(cut.input(3)).type;
    const Names inputs = {whole, cut.input(1), cut.input(2),
                          editor_.add_cast(editor_.add_list({2}), type)};
    return editor_.add("Slice", inputs).output();
  }
  Names inputs = cut.inputs;
  inputs[0] = whole;
  Names outputs;
  for (const std::string& name : cut.outputs)
    outputs.push_back(editor_.fresh_name(name + "_indices"));
  Node& split = editor_.add("Split", inputs, outputs);
  split.attributes = cut.attributes;
  return split.set_integer("axis", 2).output(piece.output);
}

}  // namespace opwright::onnx
