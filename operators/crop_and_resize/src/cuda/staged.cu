#include <opwright/sdk/cuda/launch.cuh>
#include <opwright/sdk/cuda/shared_array.cuh>

#include "cuda/blend.cuh"
#include "cuda/params.hpp"

namespace crop_and_resize_op {
namespace {

static_assert(sizeof(BoxSampler) == StagedParams::kBoxBytes);

struct alignas(StagedParams::kRowBytes) CropRow {
  std::uint16_t box;
  std::uint16_t row;
};

template <typename T>
class BandAgent {
  using Element = gpu::Vector<T, 1>;
  using Word = gpu::Vector<T>;
  static constexpr int kLanes = gpu::kVectorSize<T>;

 public:
  __device__ explicit BandAgent(const StagedParams& params)
      : params_(params), problem_(params.problem), samplers_(params.list_offset) {
    // Bands and neighbouring channels change fastest: they write to the same lines of a crop.
    const auto [band_set, band] = params.bands.divide(blockIdx.x);
    const auto [word_set, word] = params.words.divide(band_set);
    const auto [image, box_range] = params.box_ranges.divide(word_set);
    image_ = image;
    // The last word overlaps the one before, so that all are whole.
    channel_ = min(word * kLanes, static_cast<int>(problem_.channels) - kLanes);
    top_ = band * params.band_rows;
    const std::int64_t first_box = std::int64_t{box_range} * params.boxes_per_range;
    boxes_ =
        static_cast<int>(min(std::int64_t{params.boxes_per_range}, problem_.boxes - first_box));
    first_box_ = image * problem_.boxes + first_box;
  }

  // With one row more than the band, for the samples between it and the next.
  __device__ void stage() const {
    constexpr int kInFlight = 4;
    const T* band = static_cast<const T*>(params_.pointers.maps) +
                    (image_ * problem_.channels + channel_) * problem_.image_pixels() +
                    top_ * problem_.width;
    const int pixels = min(params_.band_rows + 1, problem_.height - top_) * problem_.width;
    // A warp takes adjacent runs of pixels, so that they differ by constant offsets.
    for (int first = threadIdx.x / gpu::kWarpSize * gpu::kWarpSize * kInFlight +
                     threadIdx.x % gpu::kWarpSize;
         first < pixels; first += kInFlight * blockDim.x) {
      Element loaded[kLanes][kInFlight] = {};
      const T* plane = band + first;
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
#pragma unroll
        for (int k = 0; k < kInFlight; ++k) {
          if (first + k * gpu::kWarpSize < pixels)
            loaded[lane][k] = Element::load(plane + k * gpu::kWarpSize);
        }
        plane = gpu::advanced(plane, problem_.image_pixels());
      }
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        const int pixel = first + k * gpu::kWarpSize;
        if (pixel < pixels)
          band_[pixel] = Word::of([&](int lane) { return loaded[lane][k].element(0); });
      }
    }
  }

  // Lists the crop rows that start in the band, each box's side by side.
  __device__ void list_rows(int* listed) const {
    // From the last thread down, as the first are the likeliest to be staging.
    for (int box = blockDim.x - 1 - threadIdx.x; box < boxes_; box += blockDim.x)
      list_rows_of(box, listed);
  }

  // A thread makes kColumns adjacent samples at a time.
  template <int kColumns>
  __device__ void crop_rows(int listed) const {
    const auto crop_pixels = static_cast<unsigned>(problem_.crop_pixels());
    const auto box_stride = static_cast<unsigned>(problem_.channels) * crop_pixels;
    T* crops =
        static_cast<T*>(params_.pointers.crops) + first_box_ * box_stride + channel_ * crop_pixels;
#pragma unroll 1
    for (int sample = threadIdx.x * kColumns; sample < listed * problem_.crop_width;
         sample += blockDim.x * kColumns) {
      const auto [entry, column] = params_.crop_width.divide(sample);
      const CropRow at = list()[entry];
      const BoxSampler sampler = samplers_[at.box];
      const Tap y = sampler.rows(at.row);
      Word results[kColumns];
#pragma unroll
      for (int k = 0; k < kColumns; ++k) results[k] = blend(y, sampler.columns(column + k));
      T* crop = crops + (at.box * box_stride + at.row * problem_.crop_width + column);
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane, crop = gpu::advanced(crop, crop_pixels)) {
        gpu::Vector<T, kColumns>::of([&](int k) { return results[k].element(lane); }).store(crop);
      }
    }
  }

 private:
  __device__ Word blend(const Tap& y, const Tap& x) const {
    if (!x.is_inside() || !y.is_inside()) return {};
    const Word* top = &band_[(y.low - top_) * problem_.width];
    const Word* bottom = top + (y.high - y.low) * problem_.width;
    return Corners<T, kLanes>{top[x.low], top[x.high], bottom[x.low], bottom[x.high]}.blend(y, x);
  }

  __device__ void list_rows_of(int box, int* listed) const {
    const BoxSampler sampler(problem_, params_.pointers.rois, first_box_ + box);
    samplers_[box] = sampler;

    int count = problem_.crop_height;
    const bool has_all = params_.bands.value() == 1;
    if (!has_all) {
      count = 0;
      for (int row = 0; row < problem_.crop_height; ++row) count += is_in_band(sampler.rows(row));
    }
    if (count == 0) return;
    // In the boxes' own order where possible, so that all blocks write to the same crop at once.
    const int place = atomicAdd(listed, count);
    CropRow* entry = list() + (has_all ? box * count : place);
    for (int row = 0; row < problem_.crop_height; ++row) {
      if (has_all || is_in_band(sampler.rows(row))) {
        *entry++ = {static_cast<std::uint16_t>(box), static_cast<std::uint16_t>(row)};
      }
    }
  }

  // A row outside the image falls to the first band.
  __device__ bool is_in_band(const Tap& y) const {
    return static_cast<unsigned>(max(y.low, 0) - top_) < static_cast<unsigned>(params_.band_rows);
  }

  __device__ CropRow* list() const {
    return reinterpret_cast<CropRow*>(&samplers_[params_.boxes_per_range]);
  }

  const StagedParams& params_;
  const Problem& problem_;
  gpu::SharedArray<Word> band_;
  gpu::SharedArray<BoxSampler> samplers_;
  std::int64_t image_;
  std::int64_t first_box_;
  int channel_;
  int boxes_;
  int top_;
};

template <typename T, int kColumns>
__global__ void __launch_bounds__(StagedParams::kMaxThreads)
    crop_staged(const __grid_constant__ StagedParams params) {
  __shared__ int listed;
  const BandAgent<T> agent(params);
  if (threadIdx.x == 0) listed = 0;
  __syncthreads();
  gpu::await_previous_kernel();
  agent.list_rows(&listed);
  agent.stage();
  __syncthreads();
  agent.template crop_rows<kColumns>(listed);
}

}  // namespace

gpu::KernelFunction<StagedParams> staged_kernel(DType dtype, bool makes_pairs) {
  return dispatch_float(dtype, [&]<typename T>(std::type_identity<T>) {
    return makes_pairs ? &crop_staged<T, 2> : &crop_staged<T, 1>;
  });
}

}  // namespace crop_and_resize_op
