#include <opwright/sdk/cuda/bilinear.cuh>

#include "cuda/params.hpp"

namespace deformable_attention_op {
namespace {

// One sample as it is stored. Converting it is left until it is needed, to hide the latency.
class StoredSample {
 public:
  StoredSample() = default;
  __device__ StoredSample(const Params& params, std::int64_t index) {
    load(params.pointers.sampling_locations, params.problem.location_dtype, index, location_);
    load(params.pointers.attention_weights, params.problem.weight_dtype, index, weight_);
  }

  __device__ Footprint footprint(const Problem& problem, const PixelGrid& level) const {
    return footprint_of(level, widen(location_[0], problem.location_dtype),
                        widen(location_[1], problem.location_dtype),
                        widen(weight_[0], problem.weight_dtype));
  }

 private:
  template <int kCount>
  __device__ static void load(const void* tensor, DType dtype, std::int64_t index,
                              unsigned (&bits)[kCount]) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      bits[i] = dtype == DType::float32
                    ? __ldg(static_cast<const std::uint32_t*>(tensor) + kCount * index + i)
                    : __ldg(static_cast<const std::uint16_t*>(tensor) + kCount * index + i);
    }
  }

  __device__ static float widen(unsigned bits, DType dtype) {
    const float half = __half2float(__ushort_as_half(static_cast<std::uint16_t>(bits)));
    return dtype == DType::float16 ? half
                                   : __uint_as_float(bits << (dtype == DType::float32 ? 0 : 16));
  }

  unsigned location_[2];
  unsigned weight_[1];
};

template <typename T, int N, int kInFlight = Params::kFewInFlight>
__global__ __launch_bounds__(Params::kMaxThreads, kInFlight == Params::kFewInFlight
                                                      ? 8
                                                      : 5) void attend(const Params params) {
  gpu::await_previous_kernel();
  const Problem& problem = params.problem;
  auto* indices = gpu::shared_memory<Footprint::Indices>();
  auto* weights = reinterpret_cast<Footprint::Weights*>(indices + blockDim.x);
  auto* levels = reinterpret_cast<PixelGrid*>(weights + blockDim.x);

  const auto [rest, query_tile] = params.query_tiles.divide(blockIdx.x);
  const auto [outer, channel_tile] = params.channel_tiles.divide(rest);
  const auto [image, head_tile] = params.head_tiles.divide(outer);
  const int team_size = 1 << params.team_shift;
  const int team = threadIdx.x >> params.team_shift;
  const int lane = threadIdx.x & (team_size - 1);
  const int wanted_query = query_tile * params.block_queries + (team >> params.head_shift);
  const int wanted_head =
      (head_tile << params.head_shift) + (team & ((1 << params.head_shift) - 1));
  const int wanted_channel = (channel_tile * team_size + lane) * N;
  // A thread with no output still works out footprints for its team, so it repeats another's work.
  const int query = min(wanted_query, problem.queries - 1);
  const int head = min(wanted_head, problem.heads - 1);
  const int channel = min(wanted_channel, problem.head_size - N);

  const std::int64_t row = (std::int64_t{image} * problem.queries + query) * problem.heads + head;
  const T* value = gpu::settled(static_cast<const T*>(params.pointers.value) +
                                std::int64_t{image} * problem.pixels * problem.pixel_stride() +
                                head * problem.head_size + channel);
  const int samples = problem.pixels > 0 ? problem.samples() : 0;
  const auto read = [&](int sample) {
    return StoredSample(params, row * samples + min(sample, samples - 1));
  };
  // The slots of a team are permuted, so that the teams of a warp read from different banks.
  const int first_slot = threadIdx.x - lane;
  const int swizzled_slot = first_slot ^ (first_slot / 8 & min(team_size - 1, 3));

  float sums[N] = {};
  StoredSample next;
  if (samples > 0) next = read(lane);
#pragma unroll 1
  for (int i = threadIdx.x; i < problem.levels; i += blockDim.x)
    levels[i] = level_of(problem, params.pointers, i);
  __syncthreads();

  // Each lane works out one sample's footprint, and then all of them read every footprint.
  for (int first = 0; first < samples; first += team_size) {
    Footprint own;
    if (first + lane < samples) {
      own = next.footprint(problem, levels[params.points.divide(first + lane).quotient]);
    }
    __syncwarp();
    indices[swizzled_slot ^ lane] = own.indices;
    weights[swizzled_slot ^ lane] = own.weights;
    __syncwarp();
    if (first + team_size < samples) next = read(first + team_size + lane);

    const int count = min(team_size, samples - first);
#pragma unroll 1
    for (int i = 0; i < count; i += kInFlight) {
      gpu::Corners<T, N> corners[kInFlight];
#pragma unroll
      for (int k = 0; k < kInFlight; ++k)
        corners[k] =
            gpu::Corners<T, N>(value, problem.pixel_stride(), indices[swizzled_slot ^ (i + k)]);
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) corners[k].add_to(sums, weights[swizzled_slot ^ (i + k)]);
    }
  }
  if (query == wanted_query && head == wanted_head && channel == wanted_channel) {
    T* output = static_cast<T*>(params.pointers.output) + row * problem.head_size + channel;
    gpu::Vector<T, N>::rounded([&](int i) { return sums[i]; }).store(output);
  }
}

}  // namespace

gpu::KernelFunction<Params> attention_kernel(DType dtype, int vector_bytes, int in_flight) {
  return dispatch_float(dtype, [&]<typename T>(std::type_identity<T>) {
    if (in_flight == Params::kManyInFlight)
      return attend<T, gpu::kVectorSize<T>, Params::kManyInFlight>;
    if (vector_bytes == gpu::kVectorBytes) return attend<T, gpu::kVectorSize<T>>;
    return vector_bytes == 4 ? attend<T, 4 / sizeof(T)> : attend<T, 1>;
  });
}

}  // namespace deformable_attention_op
