#include "cpu/across_sites.hpp"

#include <opwright/sdk/cpu/simd_targets.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/across_sites.cpp"
#include <hwy/foreach_target.h>

#include <opwright/sdk/cpu/transpose-inl.hpp>

#include "cpu/product-inl.hpp"
#include "cpu/sampler-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace deformable_convolution_op::across_sites::HWY_NAMESPACE {
namespace {

using namespace deformable_convolution_op::HWY_NAMESPACE;

template <typename T>
void widen_output(const Problem& problem, const T* weight, float* to) {
  const Strides& strides = problem.weight;
  const int taps = problem.taps();
  if (strides.column == 1 && strides.row == problem.columns.taps && strides.channel == taps)
    return convert(weight, std::int64_t{problem.group_channels()} * taps, to);
  for (int tap = 0; tap < taps; ++tap) {
    const T* from = weight + strides.of(0, tap / problem.columns.taps, tap % problem.columns.taps);
    for (std::int64_t channel = 0; channel < problem.group_channels(); ++channel)
      to[channel * taps + tap] = element(from, channel * strides.channel);
  }
}

cpu::Range intersection(cpu::Range a, cpu::Range b) {
  const std::int64_t first = std::max(a.first, b.first);
  return {first, std::min(a.end(), b.end()) - first};
}

// The groups that some channels belong to, where each group has `size`.
cpu::Range groups_of(cpu::Range channels, std::int64_t size) {
  return {channels.first / size, ceil_div(channels.end(), size) - channels.first / size};
}

// `samples` has a row for each tap of each channel of the chunk.
void add_chunk(const Problem& problem, const float* weight, const Tile& tile, cpu::Range chunk,
               cpu::Range groups, Matrix<const float> samples, Matrix<float> sums) {
  const std::int64_t taps = problem.taps();
  const std::int64_t group_channels = problem.group_channels();
  const std::int64_t group_outputs = problem.group_outputs();
  const Matrix<const float> weights{weight, group_channels * taps};
  for (std::int64_t group = groups.first; group < groups.end(); ++group) {
    const cpu::Range channels = intersection(chunk, {group * group_channels, group_channels});
    const cpu::Range outputs = intersection(tile.outputs, {group * group_outputs, group_outputs});
    const Product product{
        .left = weights.from(outputs.first, (channels.first - group * group_channels) * taps),
        .right = samples.from((channels.first - chunk.first) * taps, 0),
        .depth = channels.count * taps,
        .prefetches = channels.count < group_channels};
    product.add_to(sums.from(outputs.first - tile.outputs.first, 0), outputs.count,
                   tile.pixels.count);
  }
}

template <typename T>
void store_sums(const Problem& problem, const Tile& tile, Matrix<float> sums, T* output) {
  const Strides& strides = problem.output;
  T* to =
      output + strides.of(tile.image, 0, tile.pixels.first) + tile.outputs.first * strides.channel;
  if (strides.column != 1)
    return transpose(sums.data, sums.pitch, tile.outputs.count, tile.pixels.count, to,
                     strides.column);
  for (std::int64_t i = 0; i < tile.outputs.count; ++i)
    convert(sums.from(i, 0).data, tile.pixels.count, to + i * strides.channel);
}

template <typename T>
void convolve_typed(const Problem& problem, const Pointers& pointers, const Tile& tile) {
  const Matrix<float> sums{tile.scratch, kTileSites};
  float* samples = sums.from(tile.outputs.count, 0).data;
  const auto* bias = static_cast<const T*>(pointers.bias);
  for (std::int64_t i = 0; i < tile.outputs.count; ++i)
    std::fill_n(sums.from(i, 0).data, kTileSites,
                bias != nullptr ? element(bias, tile.outputs.first + i) : 0);

  // The sites that only complete a vector stay 0, since subnormal numbers are slow on some CPUs.
  alignas(kCacheLine) std::array<float, std::size_t{kTileSites} * kChunkChannels> gathered{};
  const std::int64_t sites = round_up(tile.pixels.count, cpu::kMaxLanes);
  const cpu::Range tile_groups = groups_of(tile.outputs, problem.group_outputs());
  const Chunks chunks = chunks_of(problem);
  Sampler<T> sampler(problem, pointers, tile);
  for (std::int64_t i = 0; i < chunks.count(); ++i) {
    const cpu::Range chunk = chunks[i];
    const cpu::Range groups = intersection(tile_groups, groups_of(chunk, problem.group_channels()));
    if (groups.count <= 0) continue;
    for (std::int64_t tap = 0; tap < problem.taps(); ++tap) {
      sampler.gather(tap, chunk, gathered.data(), kChunkChannels);
      // Four channels are transposed faster than fewer.
      transpose(gathered.data(), kChunkChannels, sites, round_up(chunk.count, 4),
                samples + tap * kTileSites, std::int64_t{problem.taps()} * kTileSites);
    }
    add_chunk(problem, static_cast<const float*>(pointers.weight), tile, chunk, groups,
              {samples, kTileSites}, sums);
  }
  store_sums(problem, tile, sums, static_cast<T*>(pointers.output));
}

void run_tile(const Problem& problem, const Pointers& pointers, const Tile& tile) {
  dispatch_float(problem.dtype, [&]<typename T>(std::type_identity<T>) {
    convolve_typed<T>(problem, pointers, tile);
  });
}

void run_widen(const Problem& problem, const void* weight, cpu::Range outputs, float* widened) {
  dispatch_float(problem.dtype, [&]<typename T>(std::type_identity<T>) {
    for (std::int64_t i = outputs.first; i < outputs.end(); ++i) {
      widen_output(problem, static_cast<const T*>(weight) + i * problem.weight.whole,
                   widened + i * problem.group_channels() * problem.taps());
    }
  });
}

}  // namespace
}  // namespace deformable_convolution_op::across_sites::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace deformable_convolution_op::across_sites {

void widen_weights(const Problem& problem, const void* weight, cpu::Range outputs, float* widened) {
  OPWRIGHT_DISPATCH(run_widen)(problem, weight, outputs, widened);
}

void convolve(const Problem& problem, const Pointers& pointers, const Tile& tile) {
  OPWRIGHT_DISPATCH(run_tile)(problem, pointers, tile);
}

}  // namespace deformable_convolution_op::across_sites
#endif
