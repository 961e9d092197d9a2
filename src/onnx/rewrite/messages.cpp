#include "onnx/rewrite/messages.hpp"

#include <algorithm>
#include <limits>

namespace opwright::onnx {
namespace {

// Each of the steps has the shape of the updates.
struct Messages {
  std::string x;
  std::string sources;
  std::string weights;
  std::vector<const Node*> steps;
};

// Empty unless it is proved, since nothing would notice at run time if a declaration were wrong.
SymbolicSizes proved_shape(const GraphEditor& editor, const std::string& name) {
  const TensorFacts& facts = editor.value(name);
  return facts.rests_on_declarations ? SymbolicSizes() : facts.shape.value_or(SymbolicSizes());
}

// Whether `part` is the first extents of `whole`, and then only ones.
bool is_leading_part(const SymbolicSizes& part, const SymbolicSizes& whole) {
  if (part.empty() || part.size() != whole.size() || part[0] != whole[0]) return false;
  return std::all_of(std::ranges::mismatch(part, whole).in1, part.end(),
                     [](const SymbolicSize& size) { return size == 1; });
}

bool has_same_rows(const SymbolicSizes& a, const SymbolicSizes& b) {
  return !a.empty() && !b.empty() && std::equal(a.begin() + 1, a.end(), b.begin() + 1, b.end());
}

bool is_along_rows(const Node& node, const SymbolicSizes& shape) {
  const std::int64_t axis = node.integer("axis", 0);
  return axis == 0 || axis == -std::ssize(shape);
}

// The indices of a node that takes one for each element, from before they were repeated along the
// rows. Empty if they may differ within a row.
std::string before_repeats(const GraphEditor& editor, std::string indices,
                           const SymbolicSizes& shape) {
  constexpr int kMostSteps = 4;
  if (proved_shape(editor, indices) != shape) return {};
  SymbolicSizes column(shape.size(), 1);
  column[0] = shape[0];
  for (int step = 0; step < kMostSteps; ++step) {
    const SymbolicSizes own = proved_shape(editor, indices);
    if (own == column) return indices;
    const Node* repeat = editor.producer(editor.origin(indices));
    if (own.size() != shape.size() || own[0] != shape[0] || repeat == nullptr ||
        !(repeat->is("Expand") || repeat->is("Tile")))
      break;
    indices = repeat->input(0);
  }
  return {};
}

// One index for each of the rows that a gather or a scatter moves, or else empty.
std::string row_indices(const GraphEditor& editor, const Node& node, const SymbolicSizes& moved) {
  const std::string& indices = node.input(1);
  const SymbolicSizes shape = proved_shape(editor, indices);
  if (node.is("GatherND") || node.is("ScatterND")) {
    const bool has_rows = node.integer("batch_dims", 0) == 0 && shape == SymbolicSizes{moved[0], 1};
    return has_rows ? indices : "";
  }
  if (!is_along_rows(node, moved)) return {};
  if (node.is("Gather")) return shape == SymbolicSizes{moved[0]} ? indices : "";
  const bool takes_elements = node.is("GatherElements") || node.is("ScatterElements");
  return takes_elements ? before_repeats(editor, indices, moved) : "";
}

std::optional<Messages> find_gather(const GraphEditor& editor, const std::string& name,
                                    const SymbolicSizes& shape) {
  const Node* node = editor.producer(editor.origin(name));
  if (node == nullptr || node->inputs.size() != 2 ||
      proved_shape(editor, node->output()) != shape ||
      !has_same_rows(proved_shape(editor, node->input(0)), shape))
    return std::nullopt;
  const std::string sources = row_indices(editor, *node, shape);
  if (sources.empty()) return std::nullopt;
  return Messages{.x = node->input(0), .sources = sources, .steps = {node}};
}

std::optional<Messages> find_messages(const GraphEditor& editor, const std::string& updates,
                                      const SymbolicSizes& shape) {
  const Node* product = editor.producer(editor.origin(updates), "Mul");
  if (product == nullptr) return find_gather(editor, updates, shape);
  for (const int side : {0, 1}) {
    const std::string& weights = product->input(1 - side);
    std::optional<Messages> messages = find_gather(editor, product->input(side), shape);
    if (!messages || !is_leading_part(proved_shape(editor, weights), shape)) continue;
    messages->weights = weights;
    messages->steps.push_back(product);
    return messages;
  }
  return std::nullopt;
}

std::string as_list(GraphEditor& editor, const std::string& indices, bool is_widened) {
  std::string list = editor.unshaped(indices);
  if (proved_shape(editor, list).size() != 1) list = editor.add_reshape(indices, {-1});
  if (!is_widened || editor.value(indices).type == Type::int64) return list;
  return editor.add("Cast", {list})
      .set_integer("to", static_cast<std::int64_t>(Type::int64))
      .output();
}

Node& add_slice(GraphEditor& editor, const std::string& list, std::int64_t start, std::int64_t end,
                Names outputs = {}) {
  return editor.add("Slice", {list, editor.add_list({start}), editor.add_list({end})},
                    std::move(outputs));
}

// Exporters ask for the shape of the messages, which alone would keep them alive.
void bypass_shapes_of(GraphEditor& editor, const Node& step, const Messages& messages) {
  if (!editor.visit(step)) return;
  for (const Node* reader : editor.readers(step.output())) {
    if (reader == nullptr || editor.producer(reader->output(), "Shape") == nullptr) continue;
    editor.replace(*reader);
    const Names parts = {editor.add("Shape", {messages.sources}).set_integer("end", 1).output(),
                         editor.add("Shape", {messages.x}).set_integer("start", 1).output()};
    add_slice(editor, editor.add("Concat", parts).set_integer("axis", 0).output(),
              reader->integer("start", 0),
              reader->integer("end", std::numeric_limits<std::int64_t>::max()), reader->outputs);
  }
}

// Data that is all the same need have only one value for each row.
std::string least_data(GraphEditor& editor, const std::string& data) {
  const Node* filler = editor.producer(editor.origin(data));
  if (filler == nullptr) return data;
  if (filler->is("Expand") && editor.value(filler->input(0)).has_rank(0)) {
    const std::string rows = add_slice(editor, filler->input(1), 0, 1).output();
    return editor.add("Expand", {filler->input(0), rows}).output();
  }
  if (!filler->is("ConstantOfShape")) return data;
  Node& rows = editor.add("ConstantOfShape", {add_slice(editor, filler->input(0), 0, 1).output()});
  rows.attributes = filler->attributes;
  return rows.output();
}

}  // namespace

bool fuse_messages(const Rewrite& rewrite, const Node& scatter, Type type) {
  GraphEditor& editor = rewrite.editor;
  const SymbolicSizes shape = proved_shape(editor, scatter.input(2));
  if (type == Type::int32 || type == Type::int64 ||
      !has_same_rows(shape, proved_shape(editor, scatter.input(0))))
    return false;
  const std::string targets = row_indices(editor, scatter, shape);
  const std::optional<Messages> messages = find_messages(editor, scatter.input(2), shape);
  if (targets.empty() || !messages) return false;

  for (const Node* step : messages->steps) bypass_shapes_of(editor, *step, *messages);
  editor.replace(scatter);
  const bool is_widened = editor.value(targets).type != Type::int32 ||
                          editor.value(messages->sources).type != Type::int32;
  Names inputs = {least_data(editor, scatter.input(0)), messages->x,
                  as_list(editor, messages->sources, is_widened),
                  as_list(editor, targets, is_widened)};
  const bool has_weights = !messages->weights.empty();
  if (has_weights) inputs.push_back(messages->weights);
  rewrite
      .add_operator("GatherScatter", std::move(inputs), {scatter.output()}, type,
                    has_weights ? "gather + Mul + scatter" : "gather + scatter")
      .set_string("reduction", scatter.string("reduction", ""));
  return true;
}

}  // namespace opwright::onnx
