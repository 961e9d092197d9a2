// The sequences of kernels that carry out each Policy.
#pragma once

#include <memory>

#include <opwright/sdk/workspace.hpp>

#include "cuda/policy.hpp"

namespace scatter_elements_op {

class Strategy {
 public:
  virtual ~Strategy() = default;
  /// `pointers.cells` is not yet set.
  virtual void run(Operands pointers, const Context& context) const = 0;
};

std::unique_ptr<Strategy> make_strategy(const Job& job, const SpreadPolicy& policy,
                                        WorkspaceLayout& workspace);
std::unique_ptr<Strategy> make_strategy(const Job& job, const TilePolicy& policy,
                                        WorkspaceLayout& workspace);
std::unique_ptr<Strategy> make_strategy(const Job& job, const RowPolicy& policy,
                                        WorkspaceLayout& workspace);
std::unique_ptr<Strategy> make_strategy(const Job& job, const SortPolicy& policy,
                                        WorkspaceLayout& workspace);

/// A cell for every element of the output, and the passes that make and finish them.
class GlobalCells {
 public:
  GlobalCells(const Job& job, WorkspaceLayout& workspace);

  void place(Operands& pointers, const Context& context) const;
  void copy_data(const Operands& pointers, Stream stream) const;
  void lift(const Operands& pointers, Stream stream) const;
  void finish(const Operands& pointers, Stream stream) const;

 private:
  std::int64_t count_;
  bool are_the_output_;
  bool lifting_is_copying_;
  WorkspaceArray<std::byte> memory_;
  gpu::Launch<ConvertParams> copy_;
  gpu::Launch<ConvertParams> lift_;
  gpu::Launch<ConvertParams> finish_;
};

/// The kernel that walks all updates with global atomics.
class Spread {
 public:
  enum class Takes : std::uint8_t { all, all_in_order, left_over };

  Spread(const Job& job, Takes takes);
  void operator()(const Operands& pointers, Pass pass, Stream stream,
                  const Buckets& buckets = {}) const;

 private:
  Layout layout_;
  bool is_in_order_;
  Regions regions_;
  gpu::Launch<SpreadParams> launch_;
};

}  // namespace scatter_elements_op
