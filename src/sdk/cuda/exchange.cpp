#include "opwright/sdk/cuda/exchange.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <mutex>

#include "opwright/sdk/cuda/check.hpp"

namespace opwright::gpu {
namespace {

constexpr std::int64_t kSlotRecords = 8192;
constexpr std::size_t kStreamSlots = 32;
constexpr std::size_t kGraphSlots = 64;

}  // namespace

// Launches that share a slot must not overlap, which holds within a stream, and within one
// stream's part of a captured graph.
class Exchange::Pool {
 public:
  // Never destroyed: a graph may release its slot while the process exits.
  static Pool* of(int device) {
    static std::mutex mutex;
    static auto& pools = *new std::map<int, Pool>;
    const std::lock_guard lock(mutex);
    return &pools.try_emplace(device).first->second;
  }

  Pool() {
    constexpr std::size_t kBytes = (kStreamSlots + kGraphSlots) * kSlotRecords * sizeof(Record);
    const RelaxedCapture relaxed;
    // On a stream of its own, since the default one must not be touched during a capture.
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
    check(cudaMalloc(reinterpret_cast<void**>(&memory_), kBytes), "allocate the exchange pool");
    check(cudaMemsetAsync(memory_, 0, kBytes, stream), "clear the exchange pool");
    check(cudaStreamSynchronize(stream), "clear the exchange pool");
    check(cudaStreamDestroy(stream), "destroy a stream");
  }

  // Null if none is free.
  Record* slot_for(Stream stream) {
    cudaStreamCaptureStatus status{};
    unsigned long long capture = 0;
    cudaGraph_t graph = nullptr;
    check(cudaStreamGetCaptureInfo(stream, &status, &capture, &graph), "inspect a stream");
    if (status == cudaStreamCaptureStatusNone) return stream_slot(stream);
    return status == cudaStreamCaptureStatusActive ? graph_slot(stream, capture, graph) : nullptr;
  }

 private:
  struct GraphOwner {
    std::atomic<bool> is_alive = false;
    unsigned long long capture = 0;
    Stream stream = nullptr;
  };

  // Nothing tells us when a stream is destroyed, so it keeps its slot. Its id is never reused.
  Record* stream_slot(Stream stream) {
    unsigned long long id = 0;
    check(cudaStreamGetId(stream, &id), "inspect a stream");
    const unsigned long long wanted = id + 1;
    for (std::size_t slot = 0; slot < kStreamSlots; ++slot) {
      unsigned long long owner = stream_owners_[slot].load(std::memory_order_relaxed);
      if (owner == wanted ||
          (owner == 0 && stream_owners_[slot].compare_exchange_strong(owner, wanted))) {
        return memory_ + slot * kSlotRecords;
      }
    }
    return nullptr;
  }

  Record* graph_slot(Stream stream, unsigned long long capture, cudaGraph_t graph) {
    const std::lock_guard lock(graph_mutex_);
    auto* owner = std::ranges::find_if(graph_owners_, [&](const GraphOwner& other) {
      return other.is_alive && other.capture == capture && other.stream == stream;
    });
    if (owner == graph_owners_.end()) {
      owner = std::ranges::find_if(graph_owners_,
                                   [](const GraphOwner& other) { return !other.is_alive; });
      if (owner == graph_owners_.end()) return nullptr;
      owner->capture = capture;
      owner->stream = stream;
      lend(*owner, graph);
    }
    return memory_ + (kStreamSlots + (owner - graph_owners_.begin())) * kSlotRecords;
  }

  // CUDA calls back once the graph, and all that was instantiated from it, can run no more.
  static void lend(GraphOwner& owner, cudaGraph_t graph) {
    const auto release = [](void* lent) { static_cast<GraphOwner*>(lent)->is_alive = false; };
    cudaUserObject_t loan = nullptr;
    check(cudaUserObjectCreate(&loan, &owner, release, 1, cudaUserObjectNoDestructorSync),
          "tie an exchange slot to a graph");
    owner.is_alive = true;
    check(cudaGraphRetainUserObject(graph, loan, 1, cudaGraphUserObjectMove),
          "tie an exchange slot to a graph");
  }

  Record* memory_ = nullptr;
  std::array<std::atomic<unsigned long long>, kStreamSlots> stream_owners_{};
  std::mutex graph_mutex_;
  std::array<GraphOwner, kGraphSlots> graph_owners_;
};

Exchange::Exchange(std::int64_t records, WorkspaceLayout& workspace, const Target& target)
    : fallback_(workspace.add<Record>(records + 1)),
      clear_(fallback_.bytes(), properties_for(target)) {
  const auto place = target.tunables.find("EXCHANGE");
  const bool is_kept_off = place != target.tunables.end() && place->second == "workspace";
  if (records < kSlotRecords && !is_kept_off) pool_ = Pool::of(target.device.index);
}

Mailbox Exchange::open(const Context& context) const {
  Record* memory = pool_ != nullptr ? pool_->slot_for(context.stream) : nullptr;
  if (memory == nullptr) {
    memory = fallback_.in(context.workspace);
    clear_(memory, context.stream);
  }
  // The counter takes the place of the first record.
  return {reinterpret_cast<unsigned long long*>(memory), memory + 1,
          fault_flag(context, "a GPU kernel gave up waiting for its other blocks, and wrote NaN",
                     ErrorKind::device)};
}

}  // namespace opwright::gpu
