// How group norm is cut up on the GPU.
//
// A *slab* is some whole groups of one sample. A *team* of blocks normalises one slab at a time,
// each block taking a *share* of its positions. Of a thread's vectors, the first *batch* is *held*
// in registers and the next few are *stashed* in shared memory. Any further batches are *streamed*:
// they are read a second time.
#pragma once

#include <cstdint>

#include <opwright/sdk/cuda/divisor.hpp>
#include <opwright/sdk/cuda/exchange.hpp>

#include "problem.hpp"

namespace group_norm_op {

/// With 128 registers each, these fill a multiprocessor.
inline constexpr int kMaxThreads = 512;

/// Vectors in one batch of one thread.
OPWRIGHT_HOST_DEVICE constexpr int batch_size(int vector_bytes, bool adds) {
  return vector_bytes < gpu::kVectorBytes ? 16 : adds ? 8 : 12;
}

inline constexpr int kMaxStash = 32;

/// Narrower vectors cannot be copied to shared memory directly.
OPWRIGHT_HOST_DEVICE constexpr bool can_stash(int vector_bytes) { return vector_bytes >= 4; }

enum class Tiling : std::uint8_t {
  /// For channels last. A position is a pixel, and a thread keeps to one vector of channels.
  columns,
  /// For channels first. A position is one vector of a group. A slab is one group, or several
  /// small ones that each take part of a warp.
  planes,
  /// A slab is one group and a position one element. It takes any problem at all.
  general,
};

/// What the kernel writes to Y: the tensor itself, or each group's StoredMoments.
enum class Result : std::uint8_t { normalised, moments };

struct Params {
  Pointers pointers;
  gpu::Mailbox mailbox;
  Problem problem;

  std::int64_t slabs;
  gpu::Divisor64 slabs_per_sample;
  std::int64_t group_channels;
  int slab_groups;
  int teams;
  gpu::Divisor32 team_size;

  std::int64_t positions;
  int share;
  /// The block's threads, as positions that it takes at once by vectors or groups across the slab.
  gpu::Divisor32 rows;
  gpu::Divisor32 columns;
  /// The bytes from one of a thread's vectors to its next.
  std::uint32_t step_bytes;
  /// How many elements of a group's channel or pixel lie side by side; the same in 32 bits,
  /// except for the general tiling.
  gpu::Divisor64 run;
  gpu::Divisor32 width;
  int stashed_vectors;
  int staged_channels_per_thread;
  /// How many lanes add up the sums of one group: a power of two.
  gpu::Divisor32 merge_lanes;
  float inverse_group_size;

  /// Offsets in shared memory, which starts with the threads' sums.
  int statistics_offset;
  int affine_offset;
  int stash_offset;
};

/// `adds` is whether there is a skip. Vectors are 16 bytes, one element, or for columns 4 bytes.
template <typename T, Result kResult>
gpu::KernelFunction<Params> kernel_for(Tiling tiling, int vector_bytes, bool adds);

}  // namespace group_norm_op
