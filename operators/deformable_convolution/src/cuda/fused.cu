#include <opwright/sdk/cuda/bilinear.cuh>
#include <opwright/sdk/cuda/matrix.cuh>

#include "cuda/footprints.cuh"

namespace deformable_convolution_op {
namespace {

constexpr int kThreads = FusedParams::kThreads;
constexpr int kStepVectors = Depth::kStepVectors;

// One block's work. While it multiplies one step, the samples and the weights of the next are on
// their way, so both exist twice in shared memory.
template <typename T, int kSites, int kOutputs, typename Footprints>
class Agent {
 public:
  __device__ explicit Agent(const FusedParams& params) : params_(params), problem_(params.problem) {
    const auto [tile, split] = params.splits.divide(blockIdx.x);
    const auto [rest, output_tile] = params.output_tiles.divide(tile);
    const auto [site_tile, group] = params.groups.divide(rest);
    split_ = split;
    origin_ = {std::int64_t{site_tile} * kSites, group * params.depth.group_vectors};
    first_output_ = group * problem_.group_outputs() + output_tile * kOutputs;
    outputs_ = min(kOutputs, problem_.group_outputs() - output_tile * kOutputs);
    weights_ = gpu::advanced(static_cast<const T*>(params.pointers.weight),
                             (std::int64_t{first_output_} * kStepVectors + threadIdx.x) * kSize);
  }

  __device__ void run() {
    const int first = split_ * params_.split_steps;
    const int end = min(first + params_.split_steps, params_.depth.steps);
    Footprints footprints(params_, origin_, kOperandBytes);
    int vector = prepare(footprints, first);
    __syncthreads();
#pragma unroll 1
    for (int step = first; step <= end; ++step) {
      gpu::Corners<T> corners[kItems];
      if (step < end) {
        footprints.advance();
        load_corners(footprints, vector, corners);
        copy_weights(step);
        vector = prepare(footprints, step + 1);
      }
      if (step > first) accumulate((step - 1) & 1);
      if (step < end) store_samples(footprints, corners, step & 1);
      gpu::await_oldest_copies<0>();
      __syncthreads();
    }
    if (params_.partial_sums != nullptr) return store_partial_sums();
    store_outputs();
  }

 private:
  static constexpr int kSize = gpu::kVectorSize<T>;
  static constexpr int kItems = kSites * kStepVectors / kThreads;
  static constexpr int kSide = gpu::kFragmentRows;
  // The warps form a grid of 4 x 2, each with this many fragments of outputs and of sites.
  static constexpr int kOutputFragments = kOutputs / 4 / kSide;
  static constexpr int kSiteFragments = kSites / 2 / kSide;

  using WarpSums = gpu::Sums[kOutputFragments][kSiteFragments];

  // One buffer has the rows of the weights, and then those of the samples.
  static constexpr int kBufferRows = kOutputs + kSites;

  static constexpr int kOperandBytes = TileShape{kSites, kOutputs}.operand_bytes();
  static_assert(kOperandBytes == 2 * kBufferRows * gpu::kOperandRowBytes);

  __device__ static int warp_output() { return threadIdx.x / 64 * kOutputFragments * kSide; }
  __device__ static int warp_site() { return threadIdx.x / 32 % 2 * kSiteFragments * kSide; }

  // Returns the thread's vector of a pixel in that step, or -1 if it has none.
  __device__ int prepare(Footprints& footprints, int step) const {
    const Depth::Position at = params_.depth[step * kStepVectors + own_vector()];
    const bool exists = at.vector < params_.depth.group_vectors;
    const int vector = origin_.vector + (exists ? at.vector : 0);
    footprints.prepare(vector, at);
    return exists ? vector : -1;
  }

  __device__ void load_corners(const Footprints& footprints, int vector,
                               gpu::Corners<T> (&corners)[kItems]) const {
    const T* image = gpu::settled(
        gpu::strided(static_cast<const T*>(params_.pointers.x), max(vector, 0), kSize));
#pragma unroll
    for (int item = 0; item < kItems; ++item) {
      Footprint::Indices indices = footprints.indices(item);
      if (vector < 0) indices.of[0] = -1;
      corners[item] = {image, kSize, indices};
    }
  }

  __device__ void store_samples(const Footprints& footprints,
                                const gpu::Corners<T> (&corners)[kItems], int buffer) {
#pragma unroll
    for (int item = 0; item < kItems; ++item) {
      writer_.store(buffer * kBufferRows + kOutputs + item * kItemRows,
                    corners[item].blended(footprints.weights(item)));
    }
  }

  __device__ void copy_weights(int step) {
    const T* from = gpu::strided(weights_, step, problem_.out_channels * kStepVectors * kSize);
#pragma unroll
    for (int item = 0; item < kOutputs * kStepVectors / kThreads; ++item) {
      // The other rows keep whatever they hold, which reaches only sums that are not stored.
      if (own_row(item) < outputs_) {
        writer_.copy_async((step & 1) * kBufferRows + item * kItemRows,
                           from + item * kThreads * kSize);
      }
    }
  }

  __device__ void multiply(int buffer, WarpSums& sums) {
#pragma unroll
    for (int vector = 0; vector < kStepVectors; vector += gpu::kFragmentVectors) {
      gpu::RightFragment<T> samples[kSiteFragments];
#pragma unroll
      for (int j = 0; j < kSiteFragments; ++j)
        samples[j] = sample_reader_.load(buffer * kBufferRows + j * kSide, vector);
#pragma unroll
      for (int i = 0; i < kOutputFragments; ++i) {
        const auto weights = weight_reader_.load(buffer * kBufferRows + i * kSide, vector);
#pragma unroll
        for (int j = 0; j < kSiteFragments; ++j) gpu::multiply_add(sums[i][j], weights, samples[j]);
      }
    }
  }

  template <typename Body>
  __device__ static void for_each_sum(Body body) {
#pragma unroll
    for (int i = 0; i < kOutputFragments; ++i) {
#pragma unroll
      for (int j = 0; j < kSiteFragments; ++j) {
#pragma unroll
        for (int k = 0; k < gpu::Sums::kPerLane; ++k) body(i, j, k);
      }
    }
  }
  __device__ static int output_of(int i, int k) {
    return warp_output() + i * kSide + gpu::Sums::row_of(k);
  }
  __device__ static int site_of(int j, int k) {
    return warp_site() + j * kSide + gpu::Sums::column_of(k);
  }

  __device__ void accumulate(int buffer) {
    if (warp_output() >= outputs_) return;
    if constexpr (std::is_same_v<T, float>) {
      WarpSums part;
      multiply(buffer, part);
      for_each_sum([&](int i, int j, int k) { sums_[i][j].values[k] += part[i][j].values[k]; });
    } else {
      multiply(buffer, sums_);
    }
  }

  __device__ int site_count() const {
    return static_cast<int>(min(std::int64_t{kSites}, problem_.sites() - origin_.site));
  }

  __device__ void store_partial_sums() const {
    const std::int64_t first_row = std::int64_t{split_} * problem_.out_channels + first_output_;
    float* to = params_.partial_sums + first_row * problem_.sites() + origin_.site;
    const int sites = site_count();
    for_each_sum([&](int i, int j, int k) {
      if (output_of(i, k) < outputs_ && site_of(j, k) < sites)
        to[output_of(i, k) * problem_.sites() + site_of(j, k)] = sums_[i][j].values[k];
    });
  }

  // Through shared memory, so that neighbouring threads write neighbouring elements in any layout.
  __device__ void store_outputs() const {
    constexpr int kPitch = kSites + 2;
    static_assert(kOutputs * kPitch * sizeof(T) <= kOperandBytes);
    T* tile = gpu::shared_memory<T>();
    const auto* bias = static_cast<const T*>(params_.pointers.bias);
    float shifts[kOutputFragments][2] = {};
#pragma unroll
    for (int i = 0; bias != nullptr && i < 2 * kOutputFragments; ++i)
      shifts[i / 2][i % 2] =
          gpu::widen(bias[first_output_ + min(output_of(i / 2, i % 2 * 2), outputs_ - 1)]);
    for_each_sum([&](int i, int j, int k) {
      if (k % 2 == 1) return;
      *reinterpret_cast<gpu::Vector<T, 2>*>(tile + output_of(i, k) * kPitch + site_of(j, k)) =
          gpu::Vector<T, 2>::rounded(
              [&](int n) { return sums_[i][j].values[k + n] + shifts[i][k / 2 % 2]; });
    });
    __syncthreads();

    const Strides& strides = problem_.output;
    T* to = static_cast<T*>(params_.pointers.output) + first_output_ * strides.channel;
    const auto copy_site = [&](int site, int first, int step) {
      const Site at = params_.sites[origin_.site + site];
      T* pixel = to + strides.of(at.image, at.row, at.column) + first * strides.channel;
#pragma unroll 4
      for (int output = first; output < outputs_; output += step, pixel += step * strides.channel)
        *pixel = tile[output * kPitch + site];
    };
    if (strides.channel == 1) {
      for (int site = threadIdx.x / gpu::kWarpSize; site < site_count();
           site += kThreads / gpu::kWarpSize)
        copy_site(site, threadIdx.x % gpu::kWarpSize, gpu::kWarpSize);
    } else if (threadIdx.x % kSites < site_count()) {
      copy_site(threadIdx.x % kSites, threadIdx.x / kSites, kThreads / kSites);
    }
  }

  const FusedParams& params_;
  const Problem& problem_;
  gpu::OperandWriter<T> writer_{gpu::shared_memory<T>(), threadIdx.x / kStepVectors,
                                threadIdx.x % kStepVectors};
  gpu::OperandReader<T, gpu::Operand::left> weight_reader_{gpu::shared_memory<T>(),
                                                           0U + warp_output()};
  gpu::OperandReader<T, gpu::Operand::right> sample_reader_{gpu::shared_memory<T>(),
                                                            0U + kOutputs + warp_site()};
  /// This thread's first vector of the first step.
  const T* weights_;
  Origin origin_;
  int split_;
  int first_output_;
  int outputs_;
  WarpSums sums_;
};

template <typename T, int kSites, int kOutputs, template <typename, int> typename Footprints>
__global__ __launch_bounds__(kThreads,
                             (TileShape{kSites, kOutputs}.resident_blocks(sizeof(
                                 T)))) void convolve(const __grid_constant__ FusedParams params) {
  gpu::await_previous_kernel();
  Agent<T, kSites, kOutputs, Footprints<T, kSites>>(params).run();
}

template <typename T, TileShape kTile>
gpu::KernelFunction<FusedParams> kernel_with(bool has_table) {
  return has_table ? convolve<T, kTile.sites, kTile.outputs, FootprintTable>
                   : convolve<T, kTile.sites, kTile.outputs, FootprintStream>;
}

}  // namespace

gpu::KernelFunction<FusedParams> fused_kernel(DType dtype, TileShape tile, bool has_table) {
  return dispatch_float(dtype, [&]<typename T>(std::type_identity<T>) {
    if constexpr (sizeof(T) == 2) {
      if (tile.outputs == kLargeTile.outputs)
        return convolve<T, kLargeTile.sites, kLargeTile.outputs, FootprintTable>;
    }
    return tile.outputs == kMediumTile.outputs ? kernel_with<T, kMediumTile>(has_table)
                                               : kernel_with<T, kSmallTile>(has_table);
  });
}

}  // namespace deformable_convolution_op
