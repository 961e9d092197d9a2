// Deformable attention as `transformers` spells it, with a GridSample for each level. With N
// images, Q queries, M heads of size D, L levels and P points, that is:
//
//   value      (N, pixels, M, D)   -> Split or Slice -> (N, H W, M D) -> swap -> (N M, D, H, W)
//   locations  (N, Q, M, L, P, 2)  -> 2 x - 1 -> Gather a level -> swap -> (N M, Q, P, 2)
//   weights    (N, Q, M, L, P)     -> swap -> (N M, 1, Q, L P)
//   samples    L of (N M, D, Q, P) -> Concat -> (N M, D, Q, L P)
//   output     the sum of samples x weights -> (N, M D, Q) -> swap
//
// A swap is a Transpose of axes 1 and 2. Every other step keeps the order of the elements, so it is
// enough to check the shapes at the swaps and at the ends.

#include <algorithm>
#include <numeric>

#include "onnx/rewrite/rewrite.hpp"

namespace opwright::onnx {
namespace {

constexpr const char* kOtherForm = "it is not deformable attention in the form that is matched";

// Where a level's pixels are.
struct Piece {
  std::string value;
  std::int64_t start;
};

class Matcher {
 public:
  explicit Matcher(const Rewrite& rewrite) : rewrite_(rewrite), editor_(rewrite.editor) {}

  /// Finds the GridSamples whose weighted sum `swap` transposes, if that is what it does.
  bool find_levels(const Node& swap) {
    total_ = is_swap(swap) ? source(swap.input(0), "ReduceSum") : nullptr;
    product_ = total_ != nullptr ? editor_.producer(total_->input(0), "Mul") : nullptr;
    if (product_ == nullptr) return false;
    const std::size_t side = source(product_->input(0), "Transpose") != nullptr ? 1 : 0;
    samples_ = product_->input(side);
    weights_ = product_->input(1 - side);
    concat_ = source(samples_, "Concat");
    for (const std::string& part : concat_ != nullptr ? concat_->inputs : Names{samples_})
      levels_.push_back(source(part, "GridSample"));
    return !levels_.empty() && std::ranges::count(levels_, nullptr) == 0;
  }

  const std::vector<const Node*>& levels() const { return levels_; }

  void replace(const Node& swap) {
    // The first level names the tensors, and every level is then held to them.
    const std::string value = piece_of(unswapped(levels_[0]->input(0))).value;
    const std::string grids = required(source(unswapped(levels_[0]->input(1)), "Gather")).input(0);
    const std::string locations = beside(beside(grids, "Sub", 1), "Mul", 2);
    const Type type = rewrite_.require_type(value);
    const SymbolicSizes pixels = rewrite_.require_shape(value);
    const SymbolicSizes points = rewrite_.require_shape(locations);
    require(pixels.size() == 4 && points.size() == 6, kOtherForm);
    images_ = pixels[0];
    heads_ = pixels[2];
    head_size_ = pixels[3];
    queries_ = points[1];
    points_ = points[4];
    for (const std::string& name : {locations, grids})
      require_shape(name, {images_, queries_, heads_, std::ssize(levels_), points_, 2});

    Ints sides;
    Ints starts;
    for (std::int64_t level = 0; level < std::ssize(levels_); ++level) {
      check_grid(level, grids);
      const Node& sampler = *levels_[level];
      const SymbolicSizes image = rewrite_.require_shape(sampler.input(0));
      require(image.size() == 4 && image[2].number() > 0 && image[3].number() > 0,
              "the sizes of its levels are not known to be constant");
      const std::string rows = unswapped(sampler.input(0));
      require_shape(sampler.input(0), {images_ * heads_, head_size_, image[2], image[3]});
      require_shape(rows, {images_, image[2] * image[3], heads_ * head_size_});
      const Piece piece = piece_of(rows);
      require(piece.value == value, kOtherForm);
      sides.insert(sides.end(), {image[2].factor(), image[3].factor()});
      starts.push_back(piece.start);
    }
    const std::string weights = check_sum(swap);

    editor_.replace(swap);
    for (const Node* sampler : levels_) editor_.claim(*sampler);
    const auto table = [&](Ints dims, const Ints& numbers) {
      return editor_.add_constant(
          {.type = Type::int32, .dims = std::move(dims), .int32_data = numbers});
    };
    const Names inputs = {value, table({std::ssize(starts), 2}, sides),
                          table({std::ssize(starts)}, starts), locations, weights};
    add_attention(rewrite_, inputs, swap.output(), type, "deformable attention of GridSamples");
  }

 private:
  static bool is_swap(const Node& node) {
    const Ints order = node.integers("perm");
    if (!node.is("Transpose") || order.size() < 3) return false;
    Ints swapped(order.size());
    std::iota(swapped.begin(), swapped.end(), 0);
    std::swap(swapped[1], swapped[2]);
    return order == swapped;
  }

  static const Node& required(const Node* node) {
    if (node == nullptr) throw Unproved{kOtherForm};
    return *node;
  }

  // What made it, before any steps that change only its shape.
  const Node* source(const std::string& name, std::string_view op) const {
    return editor_.producer(editor_.unshaped(name), op);
  }

  std::string unswapped(const std::string& name) const {
    const Node& swap = required(source(name, "Transpose"));
    require(is_swap(swap), kOtherForm);
    return swap.input(0);
  }

  // The other operand of a node that has `number` for its second, or for either if it is a Mul.
  std::string beside(const std::string& name, std::string_view op, double number) const {
    const Node& node = required(editor_.producer(name, op));
    if (op == "Mul" && editor_.value(node.input(0)).is_all(number)) return node.input(1);
    require(editor_.value(node.input(1)).is_all(number), kOtherForm);
    return node.input(0);
  }

  void require_shape(const std::string& name, const SymbolicSizes& shape) const {
    require(rewrite_.require_shape(name) == shape, "its shapes are not known to be attention's");
  }

  Ints constants(const std::string& name) const {
    return editor_.value(name).integers().value_or(Ints());
  }

  Piece piece_of(const std::string& rows) const {
    const std::string name = editor_.unshaped(rows);
    const Node* node = editor_.producer(name);
    Ints before;
    if (node != nullptr && node->is("Slice")) {
      before = constants(node->input(1));
      const bool is_dense = node->input(4).empty() || editor_.value(node->input(4)).is_all(1);
      require(constants(node->input(3)) == Ints{1} && is_dense, kOtherForm);
      require(before.size() == 1 && before[0] >= 0,
              "the starts of its levels are not known to be constant");
    } else {
      require(node != nullptr && node->is("Split") && node->integer("axis", 0) == 1, kOtherForm);
      for (std::size_t i = 0; node->output(i) != name; ++i) {
        const SymbolicSizes shape = rewrite_.require_shape(node->output(i));
        require(shape.size() == 4 && shape[1].number(),
                "the starts of its levels are not known to be constant");
        before.push_back(shape[1].factor());
      }
    }
    return {node->input(0), std::accumulate(before.begin(), before.end(), std::int64_t{0})};
  }

  void check_grid(std::int64_t level, const std::string& grids) const {
    const Node& sampler = *levels_[level];
    require(is_listed(sampler.string("mode", "linear"), "bilinear linear") &&
                sampler.string("padding_mode", "zeros") == "zeros" &&
                sampler.integer("align_corners", 0) == 0,
            "it is not bilinear, with zeros outside and corners not aligned");
    const std::string chosen = unswapped(sampler.input(1));
    const Node& gather = required(source(chosen, "Gather"));
    require(gather.input(0) == grids && gather.integer("axis", 0) == 3 &&
                constants(gather.input(1)) == Ints{level},
            kOtherForm);
    require_shape(chosen, {images_, queries_, heads_, points_, 2});
    require_shape(sampler.input(1), {images_ * heads_, queries_, points_, 2});
  }

  // Returns the weights.
  std::string check_sum(const Node& swap) const {
    const SymbolicSize planes = images_ * heads_;
    const SymbolicSize samples = points_ * std::ssize(levels_);
    if (concat_ != nullptr) {
      const std::int64_t axis = concat_->integer("axis", 0);
      require(axis == 3 || axis == -2, kOtherForm);
      for (const std::string& part : concat_->inputs)
        require_shape(part, {planes, head_size_, queries_, 1, points_});
    }
    require_shape(samples_, {planes, head_size_, queries_, samples});
    require_shape(weights_, {planes, 1, queries_, samples});
    const Ints axes =
        total_->input(1).empty() ? total_->integers("axes") : constants(total_->input(1));
    require(axes == Ints{-1} || axes == Ints{3}, kOtherForm);
    require_shape(swap.input(0), {images_, heads_ * head_size_, queries_});
    std::string weights = unswapped(weights_);
    require_shape(weights, {images_, queries_, heads_, std::ssize(levels_), points_});
    return weights;
  }

  const Rewrite& rewrite_;
  GraphEditor& editor_;
  const Node* total_ = nullptr;
  const Node* product_ = nullptr;
  const Node* concat_ = nullptr;
  std::vector<const Node*> levels_;
  std::string samples_;
  std::string weights_;
  SymbolicSize images_;
  SymbolicSize queries_;
  SymbolicSize heads_;
  SymbolicSize head_size_;
  SymbolicSize points_;
};

}  // namespace

void rewrite_attention(const Rewrite& rewrite, const Node& node) {
  Matcher matcher(rewrite);
  if (!node.is("Transpose") || !matcher.find_levels(node)) return;
  try {
    matcher.replace(node);
  } catch (const Unproved& unproved) {
    // People look for the GridSamples, not for the Transpose after them.
    for (const Node* sampler : matcher.levels()) rewrite.report_left(*sampler, unproved.reason);
  }
}

}  // namespace opwright::onnx
