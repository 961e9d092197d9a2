// Deformable attention as `transformers` spells it, with a GridSample for each level. With N
// images, Q queries, M heads of size D, L levels and P points, Deformable DETR's form is:
//
//   value      (N, pixels, M, D)   -> cut -> (N, H W, M D) -> swap -> (N M, D, H, W)
//   locations  (N, Q, M, L, P, 2)  -> 2 x - 1 -> Gather a level -> swap -> (N M, Q, P, 2)
//   weights    (N, Q, M, L, P)     -> swap -> (N M, 1, Q, L P)
//   samples    L of (N M, D, Q, P) -> Concat -> (N M, D, Q, L P)
//   output     the sum of samples x weights -> (N, M D, Q) -> swap
//
// RT-DETRv2's flat form has T points in all, of which each level takes its own number:
//
//   value      (N, pixels, M, D)   -> (N, M, D, pixels) -> (N M, D, pixels) -> cut -> (N M, D, H,
//   W) locations  (N, Q, M, T, 2)     -> 2 x - 1 -> swap -> (N M, Q, T, 2) -> cut weights    (N, Q,
//   M, T)        -> swap -> (N M, 1, Q, T)
//
// A swap is a Transpose of axes 1 and 2, and a cut is a Split or a Slice. Every other step keeps
// the order of the elements, so it is enough to check the shapes at those and at the ends. One
// extent of a shape may go unchecked, since the number of elements settles it.

#include <algorithm>
#include <numeric>

#include "onnx/rewrite/attention_levels.hpp"

namespace opwright::onnx {
namespace {

constexpr const char* kOtherForm = "it is not deformable attention in a form that is matched";
constexpr const char* kOtherShapes = "its shapes are not known to be attention's";

class Matcher {
 public:
  explicit Matcher(const Rewrite& rewrite) : rewrite_(rewrite), editor_(rewrite.editor) {}

  /// Finds the GridSamples whose weighted sum `swap` transposes, if that is what it does.
  bool find_samplers(const Node& swap) {
    total_ = is_swap(swap) ? source(swap.input(0), "ReduceSum") : nullptr;
    const Node* product = total_ != nullptr ? editor_.producer(total_->input(0), "Mul") : nullptr;
    if (product == nullptr) return false;
    const std::size_t side = source(product->input(0), "Transpose") != nullptr ? 1 : 0;
    samples_ = product->input(side);
    swapped_weights_ = product->input(1 - side);
    concat_ = source(samples_, "Concat");
    for (const std::string& part : concat_ != nullptr ? concat_->inputs : Names{samples_})
      samplers_.push_back(source(part, "GridSample"));
    return !samplers_.empty() && std::ranges::count(samplers_, nullptr) == 0;
  }

  const std::vector<const Node*>& samplers() const { return samplers_; }

  void replace(const Node& swap) {
    constexpr std::int64_t kMostLevels = 1024;
    std::ranges::for_each(samplers_, require_plain_sampling);
    const bool is_flat = source(samplers_[0]->input(1), "Transpose") == nullptr;
    const std::int64_t rows = is_flat ? match_flat_levels() : match_levels();
    require(rows <= kMostLevels, "it has over 1024 levels");
    check_sum(swap);
    const Type type = rewrite_.require_type(value_);
    rewrite_.require_type(locations_);
    const LevelTables tables(rewrite_, value_, levels_);

    editor_.replace(swap);
    for (const Node* sampler : samplers_) editor_.claim(*sampler);
    const auto [sides, starts] = tables.add();
    if (is_flat) {
      const std::int64_t points = points_.factor() / rows;
      locations_ = editor_.add_reshape(locations_, {0, 0, 0, rows, points, 2});
      weights_ = editor_.add_reshape(weights_, {0, 0, 0, rows, points});
    }
    add_attention(rewrite_, {value_, sides, starts, locations_, weights_}, swap.output(), type,
                  "deformable attention of GridSamples");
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

  static void require_plain_sampling(const Node* sampler) {
    require(is_listed(sampler->string("mode", "linear"), "bilinear linear") &&
                sampler->string("padding_mode", "zeros") == "zeros" &&
                sampler->integer("align_corners", 0) == 0,
            "it is not bilinear, with zeros outside and corners not aligned");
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

  Piece piece_behind(const std::string& name, std::int64_t axis) const {
    const std::optional<Piece> piece = Piece::behind(editor_, name, axis);
    if (!piece) throw Unproved{kOtherForm};
    return *piece;
  }

  // The other operand of a node that has `number` for its second, or for either if it is a Mul.
  std::string beside(const std::string& name, std::string_view op, double number) const {
    const Node& node = required(editor_.producer(name, op));
    if (op == "Mul" && editor_.value(node.input(0)).is_all(number)) return node.input(1);
    require(editor_.value(node.input(1)).is_all(number), kOtherForm);
    return node.input(0);
  }

  SymbolicSize extent(const std::string& name, std::size_t rank, std::size_t axis) const {
    const SymbolicSizes shape = rewrite_.require_shape(name);
    require(shape.size() == rank, kOtherForm);
    return shape[axis];
  }

  void require_shape(const std::string& name, const SymbolicSizes& shape) const {
    require(rewrite_.require_shape(name) == shape, kOtherShapes);
  }

  Ints constants(const std::string& name) const {
    return editor_.value(name).integers().value_or(Ints());
  }

  // `grids` is 2 x - 1, and has `rank` axes.
  void name_inputs(std::string value, const std::string& grids, std::size_t rank) {
    value_ = std::move(value);
    locations_ = beside(beside(grids, "Sub", 1), "Mul", 2);
    weights_ = unswapped(swapped_weights_);
    images_ = extent(value_, 4, 0);
    heads_ = extent(value_, 4, 2);
    head_size_ = extent(value_, 4, 3);
    queries_ = extent(locations_, rank, 1);
    require_shape(grids, rewrite_.require_shape(locations_));
  }

  void add_level(const Node& sampler, const Piece& pixels, const SymbolicSize& points) {
    const std::string& image = sampler.input(0);
    require_shape(image, {images_ * heads_, head_size_, extent(image, 4, 2), extent(image, 4, 3)});
    require_shape(sampler.input(1), {images_ * heads_, queries_, points, 2});
    levels_.push_back({pixels, image});
    points_ = points_ + points;
  }

  // The first level names the tensors, and every level is then held to them. Each of these two
  // returns how many levels the operator is to have.
  std::int64_t match_levels() {
    const auto gather_of = [&](const Node* sampler) -> const Node& {
      return required(source(unswapped(sampler->input(1)), "Gather"));
    };
    const std::string grids = gather_of(samplers_[0]).input(0);
    name_inputs(piece_behind(unswapped(samplers_[0]->input(0)), 1).whole(), grids, 6);
    const std::int64_t count = std::ssize(samplers_);
    const SymbolicSize points = extent(locations_, 6, 4);
    require_shape(locations_, {images_, queries_, heads_, count, points, 2});
    require_shape(weights_, {images_, extent(weights_, 5, 1), heads_, count, points});
    for (const Node* sampler : samplers_) {
      const Node& gather = gather_of(sampler);
      require(gather.input(0) == grids && gather.integer("axis", 0) == 3 &&
                  constants(gather.input(1)) == Ints{std::ssize(levels_)},
              kOtherForm);
      require_shape(unswapped(sampler->input(1)), {images_, queries_, heads_, points, 2});
      const std::string rows = unswapped(sampler->input(0));
      const Piece pixels = piece_behind(rows, 1);
      require(pixels.whole() == value_, kOtherForm);
      // Exporters write either of the last two extents as -1.
      const SymbolicSize length = extent(pixels.cut->output(pixels.output), 4, 1);
      require(extent(rows, 3, 0) == images_ &&
                  (extent(rows, 3, 1) == length || extent(rows, 3, 2) == heads_ * head_size_),
              kOtherShapes);
      add_level(*sampler, pixels, points);
    }
    check_concat({3, -2}, [&](const Node&) {
      return SymbolicSizes{images_ * heads_, head_size_, queries_, 1, points};
    });
    return count;
  }

  std::int64_t match_flat_levels() {
    const std::string planes = piece_behind(samplers_[0]->input(0), 2).whole();
    const std::string grids = piece_behind(samplers_[0]->input(1), 2).whole();
    const Node& transpose = required(source(planes, "Transpose"));
    require(transpose.integers("perm") == Ints{0, 2, 3, 1}, kOtherForm);
    name_inputs(transpose.input(0), unswapped(grids), 5);
    require_shape(planes, {images_ * heads_, head_size_, extent(planes, 3, 2)});
    const auto points_of = [&](const Node& sampler) { return extent(sampler.input(1), 4, 2); };
    std::int64_t common_points = 0;
    for (const Node* sampler : samplers_) {
      const Piece pixels = piece_behind(sampler->input(0), 2);
      const Piece grid = piece_behind(sampler->input(1), 2);
      require(pixels.whole() == planes && grid.whole() == grids, kOtherForm);
      require(points_of(*sampler).number() > 0 && grid.start,
              "the numbers of its points are not known to be constant");
      require(grid.start == points_.number(), kOtherForm);
      add_level(*sampler, pixels, points_of(*sampler));
      common_points = std::gcd(common_points, points_of(*sampler).factor());
    }
    require_shape(grids, {images_ * heads_, queries_, points_, 2});
    require_shape(locations_, {images_, queries_, heads_, points_, 2});
    require_shape(weights_, {images_, extent(weights_, 4, 1), heads_, points_});
    check_concat({3, -1}, [&](const Node& sampler) {
      return SymbolicSizes{images_ * heads_, head_size_, queries_, points_of(sampler)};
    });
    for (std::size_t i = 0; i < levels_.size(); ++i)
      levels_[i].rows = points_of(*samplers_[i]).factor() / common_points;
    return points_.factor() / common_points;
  }

  void check_concat(const Ints& axes, const auto& shape_of_part) const {
    if (concat_ == nullptr) return;
    require(std::ranges::count(axes, concat_->integer("axis", 0)) > 0, kOtherForm);
    for (std::size_t i = 0; i < samplers_.size(); ++i)
      require_shape(concat_->input(i), shape_of_part(*samplers_[i]));
  }

  void check_sum(const Node& swap) const {
    require_shape(samples_, {images_ * heads_, head_size_, queries_, points_});
    require_shape(swapped_weights_, {images_ * heads_, 1, queries_, points_});
    const Ints axes =
        total_->input(1).empty() ? total_->integers("axes") : constants(total_->input(1));
    require(axes == Ints{-1} || axes == Ints{3}, kOtherForm);
    require_shape(swap.input(0), {images_, heads_ * head_size_, queries_});
  }

  const Rewrite& rewrite_;
  GraphEditor& editor_;
  const Node* total_ = nullptr;
  const Node* concat_ = nullptr;
  std::vector<const Node*> samplers_;
  std::vector<Level> levels_;
  std::string samples_;
  std::string swapped_weights_;
  std::string value_;
  std::string locations_;
  std::string weights_;
  SymbolicSize images_;
  SymbolicSize queries_;
  SymbolicSize heads_;
  SymbolicSize head_size_;
  /// Of all the levels so far.
  SymbolicSize points_;
};

}  // namespace

void rewrite_attention(const Rewrite& rewrite, const Node& node) {
  Matcher matcher(rewrite);
  if (!node.is("Transpose") || !matcher.find_samplers(node)) return;
  try {
    matcher.replace(node);
  } catch (const Unproved& unproved) {
    // People look for the GridSamples, not for the Transpose after them.
    for (const Node* sampler : matcher.samplers()) rewrite.report_left(*sampler, unproved.reason);
  }
}

}  // namespace opwright::onnx
