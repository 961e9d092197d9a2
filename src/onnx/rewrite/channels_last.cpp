// Each converted node makes a channels-last twin of its result, and a Transpose makes the result
// itself from that. The editor then drops the Transposes that nothing reads.

#include "onnx/rewrite/channels_last.hpp"

#include <algorithm>
#include <utility>

#include "onnx/io/standard.hpp"
#include "onnx/rewrite/upsampled_convolution.hpp"
#include "spec/own_names.hpp"

namespace opwright::onnx {
namespace {

constexpr std::size_t kRank = 4;
constexpr std::size_t kConvolutionBias = 2;
constexpr std::size_t kSkip = 3;
constexpr std::size_t kBias = 4;
// Where each axis of (N, C, H, W) goes.
constexpr std::array<std::int64_t, kRank> kPlaces = {0, 3, 1, 2};

constexpr std::string_view kElementwise =
    "Abs Add Cast Clip Div Elu Erf Exp Gelu HardSigmoid HardSwish Identity LeakyRelu Max Min Mish "
    "Mul Neg Pow Reciprocal Relu Sigmoid Softplus Sqrt Sub Sum Tanh";

class Converter {
 public:
  Converter(GraphEditor& editor, Report& report) : editor_(editor), report_(report) {}

  bool has_changed() const { return !twins_.empty(); }

  void convert(const Node& node) {
    if (!editor_.is_editable(node) || node.output().empty()) return;
    if (node.is("Conv")) return convert_convolution(node);
    if (std::ranges::none_of(node.inputs, [&](const auto& name) { return is_converted(name); }))
      return;
    if (node.is("Shape") && node.attributes.empty()) {
      editor_.replace(node);
      const std::string shape = editor_.add("Shape", {twin_of(node.input(0))}).output();
      editor_.add("Gather", {shape, editor_.add_list({kPlaces.begin(), kPlaces.end()})},
                  node.outputs);
    } else if (is_convertible_norm(node)) {
      convert_norm(node);
    } else if (node.is("Concat")) {
      convert_concatenation(node);
    } else if (node.is(node.op_type) && is_listed(node.op_type, kElementwise)) {
      convert_elementwise(node);
    }
  }

 private:
  bool is_converted(const std::string& name) const { return converted_.contains(name); }

  std::string transposed(const std::string& name, Ints order, Names outputs = {}) {
    return editor_.add("Transpose", {name}, std::move(outputs))
        .set_integers("perm", std::move(order))
        .output();
  }

  // It has four axes. A runtime transposes a constant once, as it loads.
  std::string twin_of(const std::string& name) {
    if (!twins_.contains(name)) twins_[name] = transposed(name, {0, 2, 3, 1});
    return twins_[name];
  }

  void set_twin(const std::string& name, const std::string& twin) {
    twins_[name] = twin;
    converted_.insert(name);
    transposed(twin, {kPlaces.begin(), kPlaces.end()}, {name});
  }

  // The same operator and attributes on other inputs, which give the twins of its outputs.
  Node& add_like(const Node& node, Names inputs) {
    Names outputs;
    for (const std::string& name : node.outputs)
      outputs.push_back(name.empty() ? name : editor_.fresh_name(name + "_nhwc"));
    Node& added = editor_.add(node.op_type, std::move(inputs), outputs);
    added.domain = node.domain;
    added.attributes = node.attributes;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i].empty()) set_twin(node.output(i), outputs[i]);
    }
    return added;
  }

  // The provider has kernels for these types, and would pad uneven sides in another pass.
  bool is_convertible(const Node& convolution) const {
    const TensorFacts& weights = editor_.value(convolution.input(1));
    const Ints pads = convolution.integers("pads", Ints(kRank));
    return weights.is_fixed && weights.has_rank(kRank) && weights.has_static_shape() &&
           (weights.type == Type::float16 || weights.type == Type::float32) &&
           convolution.string("auto_pad", "NOTSET") == "NOTSET" && pads.size() == kRank &&
           pads[0] == pads[2] && pads[1] == pads[3];
  }

  void convert_convolution(const Node& node) {
    if (node.input(0).empty() || !is_convertible(node)) return;
    const std::string& bias = node.input(kConvolutionBias);
    const bool gives_bias = !bias.empty() && norm_takes_bias(node.output());
    const std::string image = before_doubling(editor_, node);
    editor_.replace(node);
    Node* added = nullptr;
    if (image.empty()) {
      added = &add_like(node, {twin_of(node.input(0)), twin_of(node.input(1))});
      added->op_type = "NhwcConv";
      added->domain = kMicrosoftDomain;
      ++report_.fused["convolution, channels last"];
    } else {
      // It has no public channels-last form. Under `prefer_nhwc` the provider cancels the
      // Transposes around it.
      added = &add_transposed_convolution(editor_, node, image);
      set_twin(node.output(), transposed(added->output(), {0, 2, 3, 1}));
      ++report_.fused["upsampling + convolution"];
    }
    if (gives_bias) {
      biases_[node.output()] = bias;
      ++report_.fused["convolution's bias, added by a norm"];
    } else if (!bias.empty()) {
      added->inputs.push_back(bias);
    }
  }

  bool has_whole_skip(const Node& norm) const {
    const TensorFacts& skip = editor_.value(norm.input(kSkip));
    return skip.has_rank(kRank) && skip.shape == editor_.value(norm.input(0)).shape;
  }

  bool is_convertible_norm(const Node& node) const {
    return node.domain == kOwnDomain && editor_.is_editable(node) && !node.output().empty() &&
           is_listed(node.op_type, "GroupNorm SkipGroupNorm FusedGroupNorm ChannelNorm") &&
           node.integer("channels_last", 1) == 0 && node.inputs.size() <= kBias + 1 &&
           node.find("pad_before") == nullptr && node.find("pad_after") == nullptr &&
           editor_.value(node.input(0)).has_rank(kRank) &&
           (node.input(kSkip).empty() || has_whole_skip(node) ||
            editor_.value(node.input(kSkip)).has_rank(2));
  }

  // Whether all that needs the values of a convolution's result is a norm's sum.
  bool norm_takes_bias(const std::string& result) const {
    std::vector<const Node*> readers = editor_.readers(result);
    std::erase_if(readers, [](const Node* each) { return each != nullptr && each->is("Shape"); });
    if (readers.size() != 1 || readers[0] == nullptr) return false;
    const Node& norm = *readers[0];
    // A bias of no elements stands for none, and could not be added to this one.
    const bool has_room = editor_.value(norm.input(kBias)).shape != SymbolicSizes{0};
    return is_convertible_norm(norm) && has_room && std::ranges::count(norm.inputs, result) == 1;
  }

  void convert_norm(const Node& node) {
    editor_.replace(node);
    Names inputs = node.inputs;
    inputs.resize(kBias + 1);
    for (const std::size_t position : {std::size_t{0}, kSkip}) {
      const auto bias = biases_.find(inputs[position]);
      if (position == 0 || has_whole_skip(node)) inputs[position] = twin_of(inputs[position]);
      if (bias == biases_.end()) continue;
      std::string& total = inputs[kBias];
      total = total.empty() ? bias->second : editor_.add("Add", {total, bias->second}).output();
    }
    // The operators add a bias only after a skip, so a lone one goes in as that.
    if (inputs[kSkip].empty() && !inputs[kBias].empty()) {
      const std::string row = editor_.add_reshape(std::exchange(inputs[kBias], ""), {1, -1});
      inputs[kSkip] = editor_.add_for_each_sample(row, inputs[0]);
    }
    while (inputs.back().empty()) inputs.pop_back();

    const bool has_skip = inputs.size() > kSkip;
    Node& added = add_like(node, std::move(inputs)).set_integer("channels_last", 1);
    if (has_skip && added.op_type == "GroupNorm") added.op_type = "SkipGroupNorm";
  }

  void convert_concatenation(const Node& node) {
    const std::int64_t axis = node.integer("axis", kRank);
    if (axis < -std::ssize(kPlaces) || axis >= std::ssize(kPlaces)) return;
    if (std::ranges::count(node.inputs, "") > 0) return;
    editor_.replace(node);
    Names inputs;
    for (const std::string& name : node.inputs) inputs.push_back(twin_of(name));
    add_like(node, std::move(inputs)).set_integer("axis", kPlaces[(axis + kRank) % kRank]);
  }

  bool is_one_number(const std::string& name) const {
    const TensorFacts& facts = editor_.value(name);
    return facts.shape && facts.shape->size() <= kRank && !facts.rests_on_declarations &&
           std::ranges::all_of(*facts.shape, [](const SymbolicSize& size) { return size == 1; });
  }

  void convert_elementwise(const Node& node) {
    const auto stays = [&](const std::string& name) { return name.empty() || is_one_number(name); };
    const auto can_follow = [&](const std::string& name) {
      const TensorFacts& facts = editor_.value(name);
      return stays(name) || is_converted(name) || facts.has_rank(kRank) ||
             (facts.is_fixed && facts.has_static_shape() && facts.shape->size() < kRank);
    };
    if (!std::ranges::all_of(node.inputs, can_follow)) return;
    editor_.replace(node);
    Names inputs = node.inputs;
    for (std::string& name : inputs) {
      if (is_converted(name) || !stays(name)) name = twin_of(with_four_axes(name));
    }
    add_like(node, std::move(inputs));
  }

  std::string with_four_axes(const std::string& name) {
    const std::optional<SymbolicSizes>& shape = editor_.value(name).shape;
    if (is_converted(name) || shape->size() == kRank) return name;
    Ints extents(kRank - shape->size(), 1);
    for (const SymbolicSize& size : *shape) extents.push_back(*size.number());
    return editor_.add_reshape(name, extents);
  }

  GraphEditor& editor_;
  Report& report_;
  std::unordered_map<std::string, std::string> twins_;
  /// The tensors whose twin is made first.
  std::unordered_set<std::string> converted_;
  /// The biases that convolutions have left to a norm, by their results.
  std::unordered_map<std::string, std::string> biases_;
};

}  // namespace

bool keep_channels_last(Graph& graph, GraphEditor& editor, Report& report) {
  Converter converter(editor, report);
  for (const Node& node : graph.nodes) converter.convert(node);
  editor.commit();
  return converter.has_changed();
}

}  // namespace opwright::onnx
