// How the pass that writes Y is cut up on the GPU.
//
// A *position* is a pixel of Y, or with channels first one vector of adjacent pixels. A *column* is
// one vector of adjacent channels, or with channels first one channel. A *team* of a warp's lanes
// takes the columns of one position between them, and each lane holds a few in registers.
#pragma once

#include <opwright/sdk/cuda/divisor.hpp>
#include <opwright/sdk/cuda/launch.hpp>

#include "fused/normaliser.hpp"

namespace fused_norm_op {

inline constexpr int kHeldColumns = 4;
inline constexpr int kMaxThreads = 256;

/// The inputs that need not lie as X does. Each is read in whole vectors if it can be.
enum Operand : std::uint8_t { kSkip, kBias, kScale, kShift, kPast };

struct Params {
  Pointers pointers;
  Table table;
  Problem problem;
  std::int64_t positions;
  /// Y's, in positions.
  std::array<gpu::Divisor64, kAxes> extents;
  std::array<gpu::Divisor64, kAxes> factors;
  /// Those that come from X, and those of Y.
  int columns;
  int output_columns;
  /// A team has 2 to this power of lanes.
  int team_shift;
  /// A bit for each Operand.
  unsigned has_vectors;
};

struct TableParams {
  Pointers pointers;
  Table table;
  Problem problem;
  std::int64_t entries;
  gpu::Divisor64 channels;
  gpu::Divisor64 group_channels;
};

/// For the moments of groups that have no elements.
struct ClearParams {
  StoredMoments* moments;
  std::int64_t count;
};

/// All but the pointers, for vectors of `lanes` elements.
Params params_of(const Problem& problem, int lanes, const gpu::Properties& gpu,
                 const Tunables& tunables);

/// How many elements a vector can have, if the pointers are aligned: 16 bytes of them, or one.
int widest_vector(const Problem& problem);

/// For `Params::has_vectors`.
unsigned operands_with_vectors(const Problem& problem, const Pointers& pointers, int lanes);

gpu::KernelFunction<Params> kernel_for(DType dtype, bool is_wide, bool channels_last);
gpu::KernelFunction<TableParams> table_kernel();
gpu::KernelFunction<ClearParams> clear_kernel();

}  // namespace fused_norm_op
