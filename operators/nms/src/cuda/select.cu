#include "cuda/kept.cuh"
#include "cuda/queue.cuh"

namespace nms_op {
namespace {

constexpr int kThreads = SelectParams::kThreads;
static_assert(kThreads == gpu::kWarpSize * gpu::kWarpSize, "a thread tests one pair of a round");
static_assert(kThreads == 2 * SelectParams::kMaxBatch, "two threads screen each key of a batch");

template <typename T>
struct Convert {
  __device__ static float widen(T value) { return gpu::widen(value); }
  __device__ static T narrow(float value) { return gpu::narrow<T>(value); }
};

struct Shared {
  Queue::Shared queue;
  KeptBoxes::Shared kept;
  /// The batch, best first.
  Box extents[SelectParams::kMaxBatch];
  Label labels[SelectParams::kMaxBatch];
  /// For each candidate of a round, the better ones of that round that overlap it.
  unsigned rivals[gpu::kWarpSize];
  /// For each warp, the candidates that its share of the kept boxes suppresses.
  unsigned losers[gpu::kWarpSize];
  int survivors;
  int kept_count;
};

template <typename T>
class Agent {
 public:
  __device__ Agent(const SelectParams& params, Shared& shared)
      : params_(params),
        shared_(shared),
        image_(params.problem, params.pointers, blockIdx.x),
        boxes_(params, shared.kept) {}

  __device__ void run() {
    const Problem& problem = params_.problem;
    Queue queue(shared_.queue, params_.keys + std::int64_t{blockIdx.x} * problem.scores(),
                params_.counts[blockIdx.x]);
    // The queue holds nothing that the first this many kept boxes suppress.
    int applied = 0;
    const auto is_suppressed = [&](Key key) {
      return boxes_.suppress<1>(candidate_of(key), applied, kept_);
    };
    while (!queue.is_empty() && kept_ < problem.outputs) {
      int size = queue.take(params_.batch);
      if (kept_ > applied) size = screen_batch(size, applied);
      if (size == 0) {
        // Each batch costs a pass over the keys. Once those that are suppressed are gone, the next
        // batch must keep a box, so there are at most twice as many batches as outputs.
        if (!queue.is_empty()) queue.erase_if(is_suppressed);
        applied = kept_;
        continue;
      }
      sort_batch(size);
      const int screened = kept_;
      for (int first = 0; first < size && kept_ < problem.outputs; first += gpu::kWarpSize)
        play_round(first, min(size - first, gpu::kWarpSize), screened);
    }
    if (threadIdx.x == 0) image_.write_count(kept_);
    for (std::int64_t row = threadIdx.x; row < problem.outputs; row += kThreads)
      image_.write(static_cast<int>(row),
                   row < kept_ ? boxes_.index_at(static_cast<int>(row)) : -1);
  }

 private:
  __device__ Candidate candidate_of(Key key) const {
    const int index = index_of(key);
    return {image_.corners_of(index).extent(), {image_.group_of(index), index}};
  }

  // Drops the keys that the kept boxes from `first` on suppress, and returns how many are left.
  __device__ int screen_batch(int size, int first) {
    if (threadIdx.x == 0) shared_.survivors = 0;
    const int place = threadIdx.x / 2;
    const Key key = shared_.queue.batch[min(place, size - 1)];
    const bool is_hit =
        place >= size || boxes_.suppress<2>(candidate_of(key), first + threadIdx.x % 2, kept_);
    const bool is_other_hit = __shfl_xor_sync(gpu::kAllLanes, is_hit, 1) != 0;
    const bool stays = threadIdx.x % 2 == 0 && !is_hit && !is_other_hit;
    __syncthreads();
    const int new_place = reserve(&shared_.survivors, stays ? 1 : 0);
    if (stays) shared_.queue.batch[new_place] = key;
    return __syncthreads_count(stays);
  }

  // A key's place is the number of better ones, which a team of lanes counts.
  __device__ void sort_batch(int size) {
    struct alignas(16) Keys {
      Key of[4];
    };
    const int team_shift = min(31 - __clz(kThreads / size), 5);
    const int team_size = 1 << team_shift;
    const int team = threadIdx.x >> team_shift;
    const int lane = threadIdx.x & (team_size - 1);
    const Key* batch = shared_.queue.batch;
    const bool leads = team < size && lane == 0;
    const Key key = batch[min(team, size - 1)];
    Candidate candidate{};
    if (leads) candidate = candidate_of(key);
    int place = lane == 0 ? count_better(batch + size / 4 * 4, size % 4, key) : 0;
#pragma unroll 2
    for (int i = team < size ? lane : size; i < size / 4; i += team_size) {
      const Keys others = reinterpret_cast<const Keys*>(batch)[i];
      place += count_better(others.of, 4, key);
    }
    for (int distance = 1; distance < team_size; distance *= 2)
      place += __shfl_xor_sync(gpu::kAllLanes, place, distance);
    if (leads) {
      shared_.extents[place] = candidate.extent;
      shared_.labels[place] = candidate.label;
    }
    __syncthreads();
  }

  __device__ static int count_better(const Key* keys, int count, Key key) {
    int better = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) better += i < count && keys[i] > key ? 1 : 0;
    return better;
  }

  // Each lane has a candidate, and each warp tests them against one of themselves and a share of
  // the boxes that were kept since `screened`. The first warp then decides on them all.
  __device__ void play_round(int first, int size, int screened) {
    const int warp = threadIdx.x / gpu::kWarpSize;
    const int lane = threadIdx.x % gpu::kWarpSize;
    const auto candidate_at = [&](int i) {
      return Candidate{shared_.extents[first + min(i, size - 1)],
                       shared_.labels[first + min(i, size - 1)]};
    };
    const Candidate own = candidate_at(lane);
    const bool is_rival =
        lane < warp && candidate_at(warp).is_suppressed_by(own.extent, own.label.group,
                                                           params_.problem.iou_threshold);
    unsigned rivals = __ballot_sync(gpu::kAllLanes, is_rival);
    unsigned losers =
        __ballot_sync(gpu::kAllLanes, boxes_.suppress<gpu::kWarpSize>(own, screened + warp, kept_));
    if (lane == 0) {
      shared_.rivals[warp] = rivals;
      shared_.losers[warp] = losers;
    }
    __syncthreads();

    if (warp == 0) {
      rivals = shared_.rivals[lane];
      losers = shared_.losers[lane];
#pragma unroll
      for (int distance = 1; distance < gpu::kWarpSize; distance *= 2)
        losers |= __shfl_xor_sync(gpu::kAllLanes, losers, distance);
      const bool is_alive = lane < size && (losers >> lane & 1) == 0;
      // Pass n settles at least the first n candidates, and a pass that changes nothing ends it.
      unsigned winners = 0;
      for (unsigned before = 1; winners != before;) {
        before = winners;
        winners = __ballot_sync(gpu::kAllLanes, is_alive && (rivals & winners) == 0);
      }
      const int place = kept_ + __popc(winners & ((1U << lane) - 1));
      if ((winners >> lane & 1) != 0 && place < params_.problem.outputs) boxes_.put(place, own);
      if (lane == 0) shared_.kept_count = min(kept_ + __popc(winners), params_.problem.outputs);
    }
    __syncthreads();
    kept_ = shared_.kept_count;
  }

  const SelectParams& params_;
  Shared& shared_;
  Image<T, Convert<T>> image_;
  KeptBoxes boxes_;
  int kept_ = 0;
};

template <typename T>
__global__ __launch_bounds__(kThreads) void select(const __grid_constant__ SelectParams params) {
  __shared__ Shared shared;
  gpu::await_previous_kernel();
  Agent<T>(params, shared).run();
}

}  // namespace

gpu::KernelFunction<SelectParams> select_kernel(DType dtype) {
  return dispatch_float(dtype, []<typename T>(std::type_identity<T>) { return select<T>; });
}

}  // namespace nms_op
