// Makes one node of a norm, an activation after it and a sum before it.

#include <algorithm>
#include <utility>

#include "onnx/rewrite/activations.hpp"
#include "onnx/rewrite/group_norm_forms.hpp"
#include "onnx/rewrite/norm_formula.hpp"

namespace opwright::onnx {
namespace {

// Whether an input is left out before one that is given, which TensorRT's parser cannot pass.
bool skips_an_input(const Node& node) {
  return !std::ranges::is_partitioned(node.inputs,
                                      [](const std::string& name) { return !name.empty(); });
}

// x + skip + bias, as the Add nodes that compute it.
struct Sum {
  std::string x;
  std::string skip;
  std::string bias;
  /// Set if skip has one value for each channel.
  std::optional<SymbolicSize> skip_batch;
  /// The outer one first.
  std::vector<const Node*> nodes;
};

class Fusion {
 public:
  Fusion(const Rewrite& rewrite, GroupNormMatch match)
      : rewrite_(rewrite), editor_(rewrite.editor), match_(std::move(match)) {}

  void run() {
    const bool is_ours = match_.nodes.front()->domain == kOwnDomain;
    const std::size_t own_nodes = match_.nodes.size();
    take_casts();
    take_activation();
    take_casts();
    const std::optional<Sum> sum = find_sum();
    if (is_ours && match_.nodes.size() == own_nodes && !sum &&
        !skips_an_input(*match_.nodes.front()))
      return;

    for (const Node* node : match_.nodes) editor_.claim(*node);
    if (sum) {
      editor_.replace(*sum->nodes.front());
      editor_.claim(*sum->nodes.back());
    }
    if (!match_.sum.empty()) editor_.replace(*match_.nodes.front());
    editor_.replace(*match_.nodes.back());
    Names inputs = {input(), vector(match_.gamma), vector(match_.beta), match_.skip, match_.bias};
    Names outputs = {match_.nodes.back()->output(), match_.sum};
    if (sum) {
      inputs[0] = sum->x;
      inputs[3] = skip_of(*sum);
      if (!sum->bias.empty()) inputs[4] = vector({sum->bias});
      outputs[1] = sum->nodes.front()->output();
    }
    std::erase(inputs, "");
    std::erase(outputs, "");

    const bool has_skip = inputs.size() > 3;
    const bool is_per_pixel = !match_.mode.empty();
    const bool is_plain =
        !is_per_pixel && (activation_.name == "none" || activation_.name == "silu");
    const char* const op = is_per_pixel ? "ChannelNorm"
                           : !is_plain  ? "FusedGroupNorm"
                           : has_skip   ? "SkipGroupNorm"
                                        : "GroupNorm";
    const std::string added = !has_skip                ? ""
                              : sum && sum->skip_batch ? "Add for each channel + "
                                                       : "Add + ";
    const std::string activated = activation_.name == "none" ? "" : " + " + title_of(activation_);
    Node& node =
        rewrite_.add_operator(op, inputs, outputs, match_.type,
                              added + (is_per_pixel ? "channel norm" : "group norm") + activated);
    if (sum) editor_.make_optional(node.output(1));
    set_attributes(node, is_plain);
  }

 private:
  // Our kernels compute in float32 anyway, so a Cast to that and a Cast back are not needed.
  void take_casts() {
    const Node* narrowing = editor_.sole_reader(match_.nodes.back()->output(), "Cast");
    const std::string narrow = before_widening(editor_, match_.x);
    const Type type = editor_.value(narrow).type;
    if (narrowing == nullptr || narrow == match_.x || !match_.skip.empty() ||
        editor_.value(narrowing->output()).type != type)
      return;
    match_.x = narrow;
    match_.type = type;
    match_.nodes.push_back(narrowing);
  }

  void take_activation() {
    if (match_.has_silu) {
      activation_.name = "silu";
      return;
    }
    const ActivationMatch found = activation_of(editor_, match_.nodes.back()->output());
    // Only SkipGroupNorm takes every form of skip that such a node may have come with.
    if (found.name != "silu" && !match_.skip.empty()) return;
    activation_ = found;
    match_.nodes.insert(match_.nodes.end(), found.nodes.begin(), found.nodes.end());
  }

  void set_attributes(Node& node, bool is_plain) const {
    if (match_.mode.empty()) {
      node.set_integer("groups", match_.groups);
    } else {
      node.set_string("mode", match_.mode);
    }
    node.set_real("epsilon", match_.epsilon);
    if (is_plain) {
      node.set_integer("activation", activation_.name == "silu" ? 1 : 0);
    } else {
      node.set_string("activation", activation_.name);
    }
    if (activation_.name == "leaky_relu")
      node.set_real("negative_slope", activation_.negative_slope);
    node.set_integer("channels_last", match_.channels_last ? 1 : 0);
  }

  bool is_whole(const std::string& name) const { return match_.is_whole(editor_.value(name)); }

  std::optional<SymbolicSize> batch_of_vector(const std::string& name) const {
    return match_.channels > 0 ? match_.batch_of_vector(editor_.value(name)) : std::nullopt;
  }

  // An Add as x + skip, in either order.
  std::optional<Sum> as_sum(const Node& add) const {
    for (const std::string& x : add.inputs) {
      const std::string& skip = other_input(add, x);
      const std::optional<SymbolicSize> batch = batch_of_vector(skip);
      if (is_whole(x) && is_whole(skip)) return Sum{.x = x, .skip = skip, .nodes = {&add}};
      if (is_whole(x) && (batch == 1 || batch == match_.shape[0]))
        return Sum{.x = x, .skip = skip, .skip_batch = batch, .nodes = {&add}};
    }
    return std::nullopt;
  }

  // Takes in an earlier Add too, if one of the three terms can be the bias.
  Sum with_bias(const Sum& outer) const {
    for (const std::string& term : {outer.x, outer.skip}) {
      const Node* add = editor_.producer(term, "Add");
      if (add == nullptr || !is_whole(term) || outer.x == outer.skip ||
          editor_.readers(term).size() != 1) {
        continue;
      }
      const std::optional<Sum> inner = as_sum(*add);
      const std::string& rest = term == outer.x ? outer.skip : outer.x;
      if (inner && inner->skip_batch == 1)
        return {inner->x, rest, inner->skip, outer.skip_batch, {outer.nodes[0], add}};
      if (inner && outer.skip_batch == 1)
        return {inner->x, inner->skip, rest, inner->skip_batch, {outer.nodes[0], add}};
    }
    return outer;
  }

  std::optional<Sum> find_sum() const {
    if (!match_.skip.empty() || match_.reshape != nullptr) return std::nullopt;
    const Node* add = editor_.producer(editor_.origin(match_.x), "Add");
    if (add == nullptr) return std::nullopt;
    const std::optional<Sum> sum = as_sum(*add);
    if (!sum) {
      rewrite_.report_left(*add, why_no_sum(*add));
    } else if (!precedes(match_.gamma, *add) || !precedes(match_.beta, *add)) {
      rewrite_.report_left(*add, "the group norm's scale or bias is computed after it");
    } else {
      return with_bias(*sum);
    }
    return std::nullopt;
  }

  std::string why_no_sum(const Node& add) const {
    for (const std::string& side : add.inputs) {
      if (!editor_.value(side).shape) return rewrite_.why_no_rank(side, "the rank of one side");
    }
    const auto is_vector = [&](const std::string& side) {
      return match_.batch_of_vector(editor_.value(side)).has_value();
    };
    return match_.channels == 0 && std::ranges::any_of(add.inputs, is_vector)
               ? "its channel count is not known to be constant"
               : "one side may be broadcast in a way that SkipGroupNorm does not take";
  }

  bool precedes(const ChannelVector& vector, const Node& add) const {
    return editor_.precedes_sum(vector.is_list ? vector.name : editor_.unshaped(vector.name), add);
  }

  std::string input() const {
    if (match_.reshape == nullptr) return match_.x;
    Node& reshape = editor_.add("Reshape", {match_.x, match_.reshape->input(1)});
    reshape.attributes = match_.reshape->attributes;
    return reshape.output();
  }

  // Of shape (C).
  std::string vector(const ChannelVector& vector) const {
    if (vector.is_list) return vector.name;
    if (vector.gain != 1) return with_gain(vector);
    if (vector.name.empty()) {
      return editor_.add_constant(
          tensor_of(match_.type, std::vector<double>(match_.channels, vector.otherwise)));
    }
    const std::optional<std::vector<double>>& reals = editor_.value(vector.name).reals;
    std::string name = editor_.unshaped(vector.name);
    if (!editor_.value(name).has_rank(1)) {
      name = reals ? editor_.add_constant(tensor_of(editor_.value(vector.name).type, *reals))
                   : editor_.add_reshape(name, {-1});
    }
    if (!vector.per_group) return name;
    const Names columns = {editor_.add_reshape(name, {-1, 1}),
                           editor_.add_list({1, match_.channels / match_.groups})};
    return editor_.add_reshape(editor_.add("Tile", columns).output(), {-1});
  }

  // In float32, so that the product is not rounded to 16 bits.
  std::string with_gain(ChannelVector weights) const {
    const double gain = std::exchange(weights.gain, 1);
    const std::string wide = editor_.add_cast(vector(weights), Type::float32);
    return editor_.add("Mul", {wide, editor_.add_constant(tensor_of(Type::float32, {gain}))})
        .output();
  }

  // Of X's shape, or (N, C).
  std::string skip_of(const Sum& sum) const {
    if (!sum.skip_batch) return sum.skip;
    std::string rows = editor_.add_reshape(sum.skip, {-1, match_.channels});
    return sum.skip_batch == match_.shape[0] ? rows : editor_.add_for_each_sample(rows, sum.x);
  }

  const Rewrite& rewrite_;
  GraphEditor& editor_;
  GroupNormMatch match_;
  ActivationMatch activation_;
};

}  // namespace

void rewrite_group_norm(const Rewrite& rewrite, const Node& node) {
  std::optional<GroupNormMatch> match = match_group_norm(rewrite, node);
  if (!match) return;
  if (!node.has_references()) return Fusion(rewrite, std::move(*match)).run();
  // Nothing can join a node whose attributes its function's caller gives, but ours has the same.
  if (node.domain == kOwnDomain) return;
  Names outputs = node.outputs;
  std::erase(outputs, "");
  rewrite.editor.replace(node);
  rewrite
      .add_operator(node.op_type, node.inputs, outputs, match->type,
                    match->skip.empty() ? "group norm" : "Add + group norm")
      .attributes = node.attributes;
}

}  // namespace opwright::onnx
