#include <numeric>

#include "onnx/rewrite/messages.hpp"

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

// Inserts `count` extents of 1, from the axis `first` onwards.
std::string with_ones(GraphEditor& editor, const std::string& name, std::int64_t first,
                      std::size_t count) {
  if (count == 0) return name;
  Ints axes(count);
  std::iota(axes.begin(), axes.end(), first);
  return editor.add("Unsqueeze", {name, editor.add_list(axes)}).output();
}

// For a node that has been replaced.
void add_scatter(const Rewrite& rewrite, const Node& node, const std::string& indices, Type type,
                 bool broadcasts, std::string description) {
  const Names inputs = {node.input(0), indices, rewrite.editor.origin(node.input(2))};
  rewrite.add_operator("ScatterElements", inputs, {node.output()}, type, std::move(description))
      .set_integer("axis", node.integer("axis", 0))
      .set_string("reduction", node.string("reduction", ""))
      .set_integer("broadcast_indices", broadcasts ? 1 : 0);
}

void replace_scatter_nd(const Rewrite& rewrite, const Node& node, Type type) {
  GraphEditor& editor = rewrite.editor;
  const SymbolicSizes indices = rewrite.require_shape(node.input(1));
  const std::size_t rank =
      rewrite.require_shape(node.input(editor.value(node.input(2)).shape ? 2 : 0)).size();
  require(indices.size() == 2 && indices[1] == 1 && rank > 0,
          "its indices are not proved to be one for each row");
  require(!editor.value(node.input(1)).rests_on_declarations,
          "only a declaration shows that its indices are one for each row");
  editor.replace(node);
  add_scatter(rewrite, node,
              rank == 1 ? editor.add_reshape(node.input(1), {-1})
                        : with_ones(editor, node.input(1), 2, rank - 2),
              type, true, "ScatterND by rows");
}

void replace_scatter_elements(const Rewrite& rewrite, const Node& node, Type type) {
  GraphEditor& editor = rewrite.editor;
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
  add_scatter(rewrite, node, with_ones(editor, indices, 0, missing_axes), type, expand != nullptr,
              expand != nullptr ? "Expand + ScatterElements" : "ScatterElements");
}

}  // namespace

void rewrite_scatter(const Rewrite& rewrite, const Node& node) {
  if (!node.is("ScatterElements") && !node.is("ScatterND")) return;
  GraphEditor& editor = rewrite.editor;
  rewrite.require_plain(node, 3);
  const std::string reduction = node.string("reduction", "none");
  require(reduction != "none", "it has no reduction, which runtimes do well by themselves");
  require(is_listed(reduction, "add mul min max"), "ONNX has no such reduction");
  require(rewrite.opset >= 16, "it has a reduction, which needs opset 16");
  const Type type = rewrite.require_type(
      node.input(editor.value(node.input(2)).type == Type::unknown ? 0 : 2), true);

  if (fuse_messages(rewrite, node, type)) return;
  (node.is("ScatterND") ? replace_scatter_nd : replace_scatter_elements)(rewrite, node, type);
}

}  // namespace opwright::onnx
