#include <numeric>

#include "onnx/rewrite/rewrite.hpp"

namespace opwright::onnx {
namespace {

// PyTorch's older exporter asks for the shape of the expanded indices, which alone would keep them
// alive. That is the shape that they were expanded to.
void bypass_shapes_of(GraphEditor& editor, const Node& expand) {
  if (!editor.visit(expand)) return;
  const std::optional<SymbolicSizes>& target = editor.value(expand.input(1)).elements;
  for (const Node* reader : editor.readers(expand.output())) {
    if (reader == nullptr || editor.producer(reader->output(), "Shape") == nullptr) continue;
    if (!target || editor.value(reader->output()).elements != target) continue;
    editor.replace(*reader);
    editor.add("Identity", {expand.input(1)}, reader->outputs);
  }
}

// Puts extents of 1 in front, as Expand does.
std::string with_rank(GraphEditor& editor, const std::string& name, std::size_t missing) {
  if (missing == 0) return name;
  Ints axes(missing);
  std::iota(axes.begin(), axes.end(), 0);
  return editor.add("Unsqueeze", {name, editor.add_list(axes)}).output();
}

}  // namespace

void rewrite_scatter(const Rewrite& rewrite, const Node& node) {
  if (!node.is("ScatterElements")) return;
  GraphEditor& editor = rewrite.editor;
  rewrite.require_plain(node, 3);
  const std::string reduction = node.string("reduction", "none");
  require(reduction != "none", "it has no reduction, which runtimes do well by themselves");
  require(is_listed(reduction, "add mul min max"), "ONNX has no such reduction");
  require(rewrite.opset >= 16, "it has a reduction, which needs opset 16");
  const Type type = rewrite.require_type(
      node.input(editor.value(node.input(2)).type == Type::unknown ? 0 : 2), true);

  // The indices have the shape of the updates, so those from before an Expand broadcast to it.
  std::string indices = node.input(1);
  const Node* expand = editor.producer(editor.origin(indices), "Expand");
  std::size_t missing_axes = 0;
  if (expand != nullptr) {
    const std::optional<SymbolicSizes>& narrow = editor.value(expand->input(0)).shape;
    const std::optional<SymbolicSizes>& wide = editor.value(expand->output()).shape;
    if (narrow && wide && narrow->size() <= wide->size()) {
      indices = expand->input(0);
      missing_axes = wide->size() - narrow->size();
      bypass_shapes_of(editor, *expand);
    } else {
      rewrite.report_left(*expand, rewrite.why_no_rank(narrow ? expand->output() : expand->input(0),
                                                       "the rank of these indices"));
      expand = nullptr;
    }
  }

  editor.replace(node);
  const Names inputs = {node.input(0), with_rank(editor, indices, missing_axes),
                        editor.origin(node.input(2))};
  rewrite
      .add_operator("ScatterElements", inputs, {node.output()}, type,
                    expand != nullptr ? "Expand + ScatterElements" : "ScatterElements")
      .set_integer("axis", node.integer("axis", 0))
      .set_string("reduction", reduction)
      .set_integer("broadcast_indices", expand != nullptr ? 1 : 0);
}

}  // namespace opwright::onnx
