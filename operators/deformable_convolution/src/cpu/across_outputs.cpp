#include "cpu/across_outputs.hpp"

#include <opwright/sdk/cpu/simd_targets.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/across_outputs.cpp"
#include <hwy/foreach_target.h>

#include <opwright/sdk/cpu/transpose-inl.hpp>

#include "cpu/product-inl.hpp"
#include "cpu/sampler-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace deformable_convolution_op::across_outputs::HWY_NAMESPACE {
namespace {

using namespace deformable_convolution_op::HWY_NAMESPACE;

template <typename T>
HWY_NOINLINE void pack(const Problem& problem, const T* weight, const Panel& panel,
                       cpu::Range channels, float* to) {
  const Strides& strides = problem.weight;
  const std::int64_t first_output = panel.group * problem.group_outputs() + panel.outputs.first;
  const bool has_dense_taps = strides.column == 1 && strides.row == problem.columns.taps;
  for (std::int64_t channel = channels.first; channel < channels.end(); ++channel) {
    if (has_dense_taps) {
      transpose(weight + first_output * strides.whole + channel * strides.channel, strides.whole,
                panel.outputs.count, problem.taps(), to + channel * panel.width(),
                problem.group_channels() * panel.width());
    }
    for (int tap = 0; tap < problem.taps(); ++tap) {
      float* row = to + (std::int64_t{tap} * problem.group_channels() + channel) * panel.width();
      const std::int64_t first =
          strides.of(first_output, tap / problem.columns.taps, tap % problem.columns.taps) +
          channel * strides.channel;
      for (std::int64_t i = 0; !has_dense_taps && i < panel.outputs.count; ++i)
        row[i] = element(weight, first + i * strides.whole);
      std::fill(row + panel.outputs.count, row + panel.width(), 0.0F);
    }
  }
}

template <typename T>
void start_sums(const Problem& problem, const T* bias, std::int64_t rows, Matrix<float> sums) {
  std::fill_n(sums.data, sums.pitch, 0.0F);
  for (std::int64_t group = 0; bias != nullptr && group < problem.groups; ++group) {
    convert(bias + group * problem.group_outputs(), problem.group_outputs(),
            sums.data + group * padded_group_outputs(problem));
  }
  for (std::int64_t row = 1; row < rows; ++row)
    convert(sums.data, sums.pitch, sums.from(row, 0).data);
}

void add_taps(const Problem& problem, const float* packed, cpu::Range taps, std::int64_t rows,
              Matrix<const float> samples, Matrix<float> sums) {
  const std::int64_t channels = problem.group_channels();
  const cpu::Pieces depths(taps.count * channels, kDepth);
  for (std::int64_t group = 0; group < problem.groups; ++group) {
    for (std::int64_t index = 0; index < group_panels(problem); ++index) {
      const Panel panel = panel_of(problem, group, index);
      const Matrix<const float> weights{packed + panel.offset(problem), panel.width()};
      for (std::int64_t i = 0; i < depths.count(); ++i) {
        const Product product{.left = samples.from(0, group * channels + depths[i].first),
                              .right = weights.from(taps.first * channels + depths[i].first, 0),
                              .depth = depths[i].count,
                              .prefetches = false};
        product.add_to(sums.from(0, panel.column(problem)), rows, panel.outputs.count);
      }
    }
  }
}

template <typename T>
void store_sums(const Problem& problem, const Tile& tile, Matrix<float> sums, T* output) {
  const Strides& strides = problem.output;
  const std::int64_t outputs = problem.group_outputs();
  for (std::int64_t group = 0; group < problem.groups; ++group) {
    const Matrix<float> from = sums.from(0, group * padded_group_outputs(problem));
    T* to =
        output + strides.of(tile.image, 0, tile.pixels.first) + group * outputs * strides.channel;
    if (strides.channel != 1) {
      transpose(from.data, from.pitch, tile.pixels.count, outputs, to, strides.channel);
      continue;
    }
    for (std::int64_t i = 0; i < tile.pixels.count; ++i)
      convert(from.from(i, 0).data, outputs, to + i * strides.column);
  }
}

template <typename T>
void convolve_typed(const Problem& problem, const Pointers& pointers, const Tile& tile) {
  const std::int64_t rows = tile.pixels.count;
  const std::int64_t pitch = sample_pitch(problem);
  float* samples = tile.scratch;
  const Matrix<float> sums{samples + rows * pitch, sum_pitch(problem)};
  const Chunks chunks = chunks_of(problem);
  const cpu::Pieces taps(problem.taps(), taps_at_once(problem));
  Sampler<T> sampler(problem, pointers, tile);
  start_sums(problem, static_cast<const T*>(pointers.bias), rows, sums);
  for (std::int64_t piece = 0; piece < taps.count(); ++piece) {
    // A chunk's last vector may run over, into what is gathered later or into the row's padding.
    for (std::int64_t tap = 0; tap < taps[piece].count; ++tap) {
      for (std::int64_t i = 0; i < chunks.count(); ++i) {
        const cpu::Range chunk = chunks[i];
        sampler.gather(taps[piece].first + tap, chunk,
                       samples + tap * problem.channels + chunk.first, pitch);
      }
    }
    add_taps(problem, static_cast<const float*>(pointers.weight), taps[piece], rows,
             {samples, pitch}, sums);
  }
  store_sums(problem, tile, sums, static_cast<T*>(pointers.output));
}

void run_tile(const Problem& problem, const Pointers& pointers, const Tile& tile) {
  dispatch_float(problem.dtype, [&]<typename T>(std::type_identity<T>) {
    convolve_typed<T>(problem, pointers, tile);
  });
}

void run_pack(const Problem& problem, const void* weight, const Panel& panel, cpu::Range channels,
              float* packed) {
  dispatch_float(problem.dtype, [&]<typename T>(std::type_identity<T>) {
    pack(problem, static_cast<const T*>(weight), panel, channels, packed + panel.offset(problem));
  });
}

}  // namespace
}  // namespace deformable_convolution_op::across_outputs::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace deformable_convolution_op::across_outputs {

void pack_weights(const Problem& problem, const void* weight, const Panel& panel,
                  cpu::Range channels, float* packed) {
  OPWRIGHT_DISPATCH(run_pack)(problem, weight, panel, channels, packed);
}

void convolve(const Problem& problem, const Pointers& pointers, const Tile& tile) {
  OPWRIGHT_DISPATCH(run_tile)(problem, pointers, tile);
}

}  // namespace deformable_convolution_op::across_outputs
#endif
