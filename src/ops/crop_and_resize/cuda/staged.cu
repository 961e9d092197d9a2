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
    const auto [word_set, word] = params.words.divide(band_set);
    const auto [image, box_range] = params.box_ranges.divide(word_set);
    image_ = image;
    first_channel_ = std::int64_t{word} * kLanes;
    channels_ = static_cast<int>(min(std::int64_t{kLanes}, problem_.channels - first_channel_));
    top_ = band * params.band_rows;
    const std::int64_t first_box = std::int64_t{box_range} * params.boxes_per_range;
    boxes_ =
        static_cast<int>(min(std::int64_t{params.boxes_per_range}, problem_.boxes - first_box));
    first_box_ = image * problem_.boxes + first_box;
  }

  __device__ int boxes() const { return boxes_; }

  // With one row more than the band, for the samples between it and the next.
  __device__ void stage() const {
    constexpr int kInFlight = 16 / kLanes;
    const int pixels = min(params_.band_rows + 1, problem_.height - top_) * problem_.width;
    const T* band = static_cast<const T*>(params_.pointers.maps) +
                    (image_ * problem_.channels + first_channel_) * problem_.image_pixels() +
                    top_ * problem_.width;
    const auto plane = static_cast<unsigned>(problem_.image_pixels());
    for (int first = threadIdx.x; first < pixels; first += kInFlight * blockDim.x) {
      Word words[kInFlight];
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        const unsigned pixel = min(first + k * static_cast<int>(blockDim.x), pixels - 1);
        words[k] =
            Word::of([&](int lane) { return band[min(lane, channels_ - 1) * plane + pixel]; });
      }
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        const int pixel = first + k * blockDim.x;
        if (pixel < pixels) gpu::shared_memory<Word>()[pixel] = words[k];
      }
    }
  }

  // Appends the band's crop rows of some boxes to the list, each box's side by side.
  __device__ void list_rows(int first, int* listed) const {
    const int box = threadIdx.x;
    if (box >= params_.boxes_per_list || first + box >= boxes_) return;
    const BoxSampler sampler(problem_, params_.pointers.rois, first_box_ + first + box);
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

  __device__ void crop_rows(int first, int listed) const {
    const auto crop_pixels = static_cast<unsigned>(problem_.crop_pixels());
    const auto box_stride = static_cast<unsigned>(problem_.channels) * crop_pixels;
    T* crops = static_cast<T*>(params_.pointers.crops) + (first_box_ + first) * box_stride +
               first_channel_ * crop_pixels;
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
      // A word's spare lanes repeat its last channel, so storing them is harmless.
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        crops[offset + min(lane, channels_ - 1) * crop_pixels] = result.element(lane);
      }
    }
  }

 private:
  // A row outside the image falls to the first band.
  __device__ bool is_in_band(const Tap& y) const {
    return static_cast<unsigned>(max(y.low, 0) - top_) < static_cast<unsigned>(params_.band_rows);
  }

  __device__ BoxSampler* samplers() const {
    return gpu::shared_memory<BoxSampler>(params_.list_offset);
  }
  __device__ CropRow* list() const {
    return reinterpret_cast<CropRow*>(samplers() + params_.boxes_per_list);
  }

  const StagedParams& params_;
  const Problem& problem_;
  std::int64_t image_;
  std::int64_t first_channel_;
  std::int64_t first_box_;
  int channels_;
  int boxes_;
  int top_;
};

template <typename T>
__global__ void __launch_bounds__(StagedParams::kMaxThreads, 2)
    crop_staged(const __grid_constant__ StagedParams params) {
  __shared__ int listed;
  const BandAgent<T> agent(params);
  gpu::await_previous_kernel();
  agent.stage();
  for (int first = 0; first < agent.boxes(); first += params.boxes_per_list) {
    if (first > 0) __syncthreads();
    if (threadIdx.x == 0) listed = 0;
    __syncthreads();
    agent.list_rows(first, &listed);
    __syncthreads();
    agent.crop_rows(first, listed);
  }
}

}  // namespace

gpu::KernelFunction<StagedParams> staged_kernel(DType dtype) {
  return dispatch_float(dtype, []<typename T>(std::type_identity<T>) { return &crop_staged<T>; });
}

}  // namespace opwright::crop_and_resize_op
