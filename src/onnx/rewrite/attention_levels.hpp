// Where the levels of deformable attention lie among its values.
#pragma once

#include <array>
#include <optional>

#include "onnx/rewrite/rewrite.hpp"

namespace opwright::onnx {

/// What a Split or a Slice cuts out of a tensor along one axis.
struct Piece {
  /// Nothing if `name` is not such a piece, before any steps that change only its shape.
  static std::optional<Piece> behind(const GraphEditor& editor, const std::string& name,
                                     std::int64_t axis);

  const std::string& whole() const { return cut->input(0); }

  const Node* cut;
  /// Which of its outputs this is.
  std::size_t output;
  /// If it is the same on every run.
  std::optional<std::int64_t> start;
};

struct Level {
  Piece pixels;
  /// The pixels as (N M, D, H, W).
  std::string image;
  /// How many rows of the tables it takes, since all rows have the same number of points.
  std::int64_t rows = 1;
};

/// The operator's `spatial_shapes` and `level_start_index`.
class LevelTables {
 public:
  /// `value` has the pixels along its axis 1. Throws Unproved, and changes nothing.
  LevelTables(const Rewrite& rewrite, std::string value, std::vector<Level> levels);

  std::array<std::string, 2> add() const;

 private:
  std::array<std::string, 2> add_constants() const;
  std::array<std::string, 2> add_computed() const;
  std::string add_cut(const Piece& piece, const std::string& whole) const;

  GraphEditor& editor_;
  std::string value_;
  std::vector<Level> levels_;
  bool is_constant_ = true;
};

}  // namespace opwright::onnx
