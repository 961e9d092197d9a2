#include "kernels/cuda/launch.cuh"
#include "ops/crop_and_resize/cuda/blend.cuh"
#include "ops/crop_and_resize/cuda/params.hpp"

namespace opwright::crop_and_resize_op {
namespace {

static_assert(sizeof(BoxSampler) == StagedParams::kBoxBytes);

struct alignas(StagedParams::kRowBytes) CropRow {
  std::uint16_t box;
  std::uint16_t row;
};

template <typename T>
class BandAgent {
  using Word = gpu::Vector<T>;
  static constexpr int kLanes = gpu::kVectorSize<T>;

 public:
  __device__ explicit BandAgent(const StagedParams& params)
      : params_(params), problem_(params.problem) {
    // Bands and neighbouring channels change fastest: they write to the same lines of a crop.
    const auto [band_set, band] = params.bands.divide(blockIdx.x);
    const auto [word_set, word_range] = params.word_ranges.divide(band_set);
    const auto [image, box_range] = params.box_ranges.divide(word_set);
    image_ = image;
    first_channel_ = word_range * params.channels_per_range;
    top_ = band * params.band_rows;
    const std::int64_t first_box = std::int64_t{box_range} * params.boxes_per_range;
    boxes_ =
        static_cast<int>(min(std::int64_t{params.boxes_per_range}, problem_.boxes - first_box));
    first_box_ = image * problem_.boxes + first_box;
  }

  __device__ int first_channel() const { return first_channel_; }
  __device__ int end_channel() const {
    return min(first_channel_ + params_.channels_per_range, static_cast<int>(problem_.channels));
  }

  // With one row more than the band, for the samples between it and the next.
  __device__ void stage(int channel) const {
    constexpr int kInFlight = 4;
    const int pixels = min(params_.band_rows + 1, problem_.height - top_) * problem_.width;
    const T* band = static_cast<const T*>(params_.pointers.maps) +
                    (image_ * problem_.channels + channel) * problem_.image_pixels() +
                    top_ * problem_.width;
    const auto plane = static_cast<unsigned>(problem_.image_pixels());
    for (int first = threadIdx.x; first < pixels; first += kInFlight * blockDim.x) {
      Word words[kInFlight];
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        const unsigned pixel = min(first + k * static_cast<int>(blockDim.x), pixels - 1);
        words[k] =
            Word::of([&](int lane) { return band[plane_of(channel, lane) * plane + pixel]; });
      }
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        const int pixel = first + k * blockDim.x;
        if (pixel < pixels) gpu::shared_memory<Word>()[pixel] = words[k];
      }
    }
  }

  // Lists the crop rows that start in the band, each box's side by side.
  __device__ void list_rows(int* listed) const {
    for (int box = threadIdx.x; box < boxes_; box += blockDim.x) list_rows_of(box, listed);
  }

  __device__ void crop_rows(int channel, int listed) const {
    const auto crop_pixels = static_cast<unsigned>(problem_.crop_pixels());
    const auto box_stride = static_cast<unsigned>(problem_.channels) * crop_pixels;
    T* crops =
        static_cast<T*>(params_.pointers.crops) + first_box_ * box_stride + channel * crop_pixels;
    const Word* origin = gpu::shared_memory<Word>() - top_ * problem_.width;
    for (int sample = threadIdx.x; sample < listed * problem_.crop_width; sample += blockDim.x) {
      const auto [entry, column] = params_.crop_width.divide(sample);
      const CropRow at = list()[entry];
      const BoxSampler sampler = samplers()[at.box];
      const Tap y = sampler.rows(at.row);
      const Tap x = sampler.columns(column);
      Word result = {};
      if (x.is_inside() && y.is_inside()) {
        const auto pixel = [&](int i, int j) { return origin[i * problem_.width + j]; };
        result = Corners<T, kLanes>::at(y, x, pixel).blend(y, x);
      }
      const unsigned offset = at.box * box_stride + at.row * problem_.crop_width + column;
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        crops[offset + plane_of(channel, lane) * crop_pixels] = result.element(lane);
      }
    }
  }

 private:
  __device__ void list_rows_of(int box, int* listed) const {
    const BoxSampler sampler(problem_, params_.pointers.rois, first_box_ + box);
    samplers()[box] = sampler;

    int count = problem_.crop_height;
    const bool has_all = params_.bands.value() == 1;
    if (!has_all) {
      count = 0;
      for (int row = 0; row < problem_.crop_height; ++row) count += is_in_band(sampler.rows(row));
    }
    if (count == 0) return;
    CropRow* entry = list() + atomicAdd(listed, count);
    for (int row = 0; row < problem_.crop_height; ++row) {
      if (has_all || is_in_band(sampler.rows(row))) {
        *entry++ = {static_cast<std::uint16_t>(box), static_cast<std::uint16_t>(row)};
      }
    }
  }

  // A word's spare lanes repeat its last channel, so loading and storing them is harmless.
  __device__ unsigned plane_of(int channel, int lane) const {
    return min(lane, static_cast<int>(problem_.channels) - 1 - channel);
  }

  // A row outside the image falls to the first band.
  __device__ bool is_in_band(const Tap& y) const {
    return static_cast<unsigned>(max(y.low, 0) - top_) < static_cast<unsigned>(params_.band_rows);
  }

  __device__ BoxSampler* samplers() const {
    return gpu::shared_memory<BoxSampler>(params_.list_offset);
  }
  __device__ CropRow* list() const {
    return reinterpret_cast<CropRow*>(samplers() + params_.boxes_per_range);
  }

  const StagedParams& params_;
  const Problem& problem_;
  std::int64_t image_;
  std::int64_t first_box_;
  int first_channel_;
  int boxes_;
  int top_;
};

template <typename T>
__global__ void __launch_bounds__(StagedParams::kMaxThreads, 2)
    crop_staged(const __grid_constant__ StagedParams params) {
  __shared__ int listed;
  const BandAgent<T> agent(params);
  if (threadIdx.x == 0) listed = 0;
  __syncthreads();
  gpu::await_previous_kernel();
  agent.list_rows(&listed);
  for (int channel = agent.first_channel(); channel < agent.end_channel();
       channel += gpu::kVectorSize<T>) {
    agent.stage(channel);
    __syncthreads();
    agent.crop_rows(channel, listed);
    __syncthreads();
  }
}

}  // namespace

gpu::KernelFunction<StagedParams> staged_kernel(DType dtype) {
  return dispatch_float(dtype, []<typename T>(std::type_identity<T>) { return &crop_staged<T>; });
}

}  // namespace opwright::crop_and_resize_op
