#include <opwright/sdk/cuda/bilinear.cuh>

#include "cuda/params.hpp"
#include "sampling.hpp"

namespace roi_align_op {
namespace {

// What a block makes.
struct Work {
  int box;
  /// -1 if there is no such image.
  std::int64_t image;
  int lane_group;
  int bin_range;
};

__device__ Box box_of(const PoolParams& params, std::int64_t box) {
  const auto edge = [&](int i) {
    return gpu::AnyFloat(params.pointers.rois, params.problem.box_dtype, 4 * box + i).value();
  };
  return {edge(0), edge(1), edge(2), edge(3)};
}

// N channels of one image.
template <typename T, int N>
struct Planes {
  __device__ gpu::Vector<T, N> at(int row, int column) const {
    return gpu::Vector<T, N>::load(gpu::strided(first, row * width + column, pixel_stride));
  }

  const T* first;
  int width;
  int pixel_stride;
};

template <typename T, int N>
__device__ gpu::Vector<T, N> average_taps(const Planes<T, N>& planes, const TapTable& table,
                                          int row_list, int column_list) {
  constexpr int kInFlight = 4;
  const Tap* rows = table.taps(row_list);
  const Tap* columns = table.taps(column_list);
  const int row_count = table.length(row_list);
  const int column_count = table.length(column_list);
  float sums[N] = {};
#pragma unroll 1
  for (int first = 0; first < column_count; first += kInFlight) {
    const int count = column_count - first;
    Tap held[kInFlight];
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) held[k] = columns[first + min(k, count - 1)];
#pragma unroll 1
    for (int i = 0; i < row_count; ++i) {
      const Tap row = rows[i];
      gpu::Vector<T, N> pixels[kInFlight];
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        if (k < count) pixels[k] = planes.at(row.pixel, held[k].pixel);
      }
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        if (k >= count) break;
        const float weight = row.weight * held[k].weight;
#pragma unroll
        for (int lane = 0; lane < N; ++lane) sums[lane] += weight * pixels[k][lane];
      }
    }
  }
  return gpu::Vector<T, N>::rounded([&](int i) { return sums[i]; });
}

// For a maximum, which is not separable, and for a box whose taps overflow the table.
template <typename T, int N>
__device__ gpu::Vector<T, N> pool_samples(const Planes<T, N>& planes, bool takes_max,
                                          const AxisSampler& rows, const AxisSampler& columns,
                                          int bin_row, int bin_column) {
  const float start = takes_max ? -INFINITY : 0;
  const float share = takes_max ? 1 : 1 / (static_cast<float>(rows.count()) * columns.count());
  const auto fold = [&](float a, float b) { return takes_max ? fmaxf(a, b) : a + b; };
  float results[N];
#pragma unroll
  for (float& result : results) result = start;
#pragma unroll 1
  for (int i = 0; i < rows.count(); ++i) {
    const Sample row = rows(bin_row, i);
    float line[N];
#pragma unroll
    for (float& result : line) result = row.is_inside() ? start : 0;
#pragma unroll 1
    for (int j = 0; row.is_inside() && j < columns.count(); ++j) {
      const Sample column = columns(bin_column, j);
#pragma unroll
      for (int corner = 0; corner < 4; ++corner) {
        const Tap y = corner / 2 == 0 ? row.low : row.high;
        const Tap x = corner % 2 == 0 ? column.low : column.high;
        const float weight = y.weight * x.weight;
        gpu::Vector<T, N> pixel{};
        if (weight != 0) pixel = planes.at(y.pixel, x.pixel);
#pragma unroll
        for (int lane = 0; lane < N; ++lane) line[lane] = fold(line[lane], weight * pixel[lane]);
      }
    }
#pragma unroll
    for (int lane = 0; lane < N; ++lane) results[lane] = fold(results[lane], line[lane] * share);
  }
  return gpu::Vector<T, N>::rounded([&](int i) { return results[i]; });
}

// `output` is the block's first bin of its first channel.
template <typename T, int N>
__device__ void store_tile(const PoolParams& params, const T* tile, int channels, int bins,
                           T* output) {
  const int range_bins = params.range_bins.value();
  if (params.stores_vectors) {
    const auto* vectors = reinterpret_cast<const gpu::Vector<T, N>*>(tile);
    for (int i = threadIdx.x; i < channels / N * bins; i += blockDim.x) {
      const auto [lane, within] = params.range_bins.divide(i);
      vectors[lane * params.lane_pitch + within].store(output + i * N);
    }
    return;
  }
  for (int i = threadIdx.x; i < channels * range_bins; i += blockDim.x) {
    const auto [channel, bin] = params.range_bins.divide(i);
    if (bin >= bins) continue;
    output[channel * params.output.channel + bin] =
        tile[channel / N * params.lane_pitch * N + channel % N * range_bins + bin];
  }
}

// One block's work. `pool_bin(planes, row, column)` makes one vector.
template <typename T, int N, typename PoolBin>
__device__ void make_bins(const PoolParams& params, const Work& work, PoolBin pool_bin) {
  const Problem& problem = params.problem;
  const int range_bins = params.range_bins.value();
  const int first_bin = work.bin_range * range_bins;
  const int bins = min(range_bins, problem.bins() - first_bin);
  const int first_channel = work.lane_group * params.lanes.value() * N;
  const int channels = min(params.lanes.value() * N, problem.channels - first_channel);
  const T* features =
      gpu::advanced(static_cast<const T*>(params.pointers.x),
                    work.image * params.features.whole + first_channel * params.features.channel);
  T* output = static_cast<T*>(params.pointers.y) + work.box * params.output.whole +
              first_channel * params.output.channel + first_bin * params.output.pixel;
  T* tile = gpu::shared_memory<T>(params.tile_offset);

  // Neighbouring threads read neighbouring memory.
  const bool lanes_first = N > 1 || params.features.channel == 1;
  const std::int64_t lane_stride = N > 1 ? N : params.features.channel;
#pragma unroll 1
  for (int item = threadIdx.x; item < params.lanes.value() * range_bins; item += blockDim.x) {
    const auto [slow, fast] = (lanes_first ? params.lanes : params.range_bins).divide(item);
    const int lane = lanes_first ? fast : slow;
    const int bin = lanes_first ? slow : fast;
    if (bin >= bins || lane * N >= channels) continue;

    const Planes<T, N> planes{gpu::advanced(features, lane * lane_stride), problem.width,
                              params.pixel_stride};
    const auto [row, column] = params.bin_columns.divide(first_bin + bin);
    const gpu::Vector<T, N> pooled = pool_bin(planes, row, column);
    if (N > 1 && params.is_transposed) {
      T* first = tile + lane * params.lane_pitch * N + bin;
#pragma unroll
      for (int i = 0; i < N; ++i) first[i * range_bins] = pooled.element(i);
    } else {
      pooled.store(output + lane * N * params.output.channel + bin * params.output.pixel);
    }
  }
  if (N > 1 && params.is_transposed) {
    __syncthreads();
    store_tile<T, N>(params, tile, channels, bins, output);
  }
}

template <typename T, int N>
__global__ __launch_bounds__(PoolParams::kMaxThreads, 2) void pool(const PoolParams params) {
  gpu::await_previous_kernel();
  const Problem& problem = params.problem;
  const auto [rest, bin_range] = params.bin_ranges.divide(blockIdx.x);
  const auto [lane_group, box] = params.boxes.divide(rest);
  const Work work{box, image_of(problem, params.pointers.batch_indices, box), lane_group,
                  bin_range};

  const TapTable table{gpu::shared_memory<Tap>(), params.tap_capacity};
  bool fits = table.capacity > 0;
  for (int list = threadIdx.x; fits && list < TapTable::lists(problem); list += blockDim.x) {
    fits = table.fill(problem, box_of(params, box), list);
  }
  // Each way has a loop of its own, so that the usual one has the registers to itself.
  if (__syncthreads_and(fits) != 0 && work.image >= 0) {
    make_bins<T, N>(params, work, [&](const Planes<T, N>& planes, int row, int column) {
      return average_taps(planes, table, row, problem.bin_rows + column);
    });
    return;
  }
  const Box edges = box_of(params, box);
  const AxisSampler rows = edges.rows(problem);
  const AxisSampler columns = edges.columns(problem);
  const bool has_samples = work.image >= 0 && rows.count() > 0 && columns.count() > 0;
  make_bins<T, N>(params, work, [&](const Planes<T, N>& planes, int row, int column) {
    if (!has_samples) return gpu::Vector<T, N>{};
    return pool_samples(planes, problem.takes_max, rows, columns, row, column);
  });
}

}  // namespace

gpu::KernelFunction<PoolParams> pool_kernel(DType dtype, bool is_wide) {
  return dispatch_float(dtype, [&]<typename T>(std::type_identity<T>) {
    return is_wide ? pool<T, gpu::kVectorSize<T>> : pool<T, 1>;
  });
}

}  // namespace roi_align_op
