// Flags in mapped host memory, so that the host can see a kernel's report without waiting for it.

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <span>
#include <vector>

#include "core/cuda_check.hpp"
#include "core/fail.hpp"
#include "core/gpu.hpp"

namespace opwright::gpu {
namespace {

constexpr std::size_t kFaultKinds = 2;
using Flags = std::array<unsigned, kFaultKinds>;

// The driver reuses stream handles, so few are ever seen. Those past the table's size share a
// row: a report may then reach another stream too early, but is never lost.
constexpr std::size_t kRows = 4093;

std::atomic<Flags*> flag_rows = nullptr;
std::array<std::atomic<std::uintptr_t>, kRows> row_owners;

std::size_t row_of(int device, Stream stream) {
  // The default stream has one handle on every GPU, and 0 marks a free row.
  const std::uintptr_t owner = (reinterpret_cast<std::uintptr_t>(stream) << 8) + device + 1;
  for (std::size_t probe = 0; probe < kRows; ++probe) {
    const std::size_t row = (owner + probe) % kRows;
    std::uintptr_t found = row_owners[row].load(std::memory_order_relaxed);
    if (found == 0 && row_owners[row].compare_exchange_strong(found, owner)) return row;
    if (found == owner) return row;
  }
  return owner % kRows;
}

bool take(std::size_t row, Fault fault) {
  const std::atomic_ref flag(flag_rows.load()[row][static_cast<std::size_t>(fault)]);
  return flag.load(std::memory_order_relaxed) != 0 && flag.exchange(0) != 0;
}

void throw_faults_of(std::span<const std::size_t> rows) {
  const auto take_all = [&](Fault fault) {
    return std::ranges::count_if(rows, [&](std::size_t row) { return take(row, fault); }) > 0;
  };
  if (take_all(Fault::exchange_timed_out)) {
    fail(ErrorKind::device, "a GPU kernel gave up waiting for its other blocks, and wrote NaN");
  }
  if (take_all(Fault::index_out_of_range)) {
    refuse("indices has a value outside the axis; the GPU skipped those updates");
  }
}

}  // namespace

void prepare_fault_flags() {
  static std::once_flag once;
  std::call_once(once, [] {
    const RelaxedCapture relaxed;
    void* memory = nullptr;
    check(
        cudaHostAlloc(&memory, kRows * sizeof(Flags), cudaHostAllocMapped | cudaHostAllocPortable),
        "allocate the error flags");
    std::uninitialized_value_construct_n(static_cast<Flags*>(memory), kRows);
    flag_rows = static_cast<Flags*>(memory);
  });
}

unsigned* fault_flag(int device, Stream stream, Fault fault) {
  return &flag_rows.load()[row_of(device, stream)][static_cast<std::size_t>(fault)];
}

void throw_reported_fault(int device, Stream stream) {
  if (flag_rows.load() == nullptr) return;
  throw_faults_of(std::array{row_of(device, stream)});
}

void check_all_streams(int device) {
  const DeviceScope scope(device);
  check(cudaDeviceSynchronize(), "finish a GPU's work");
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < kRows; ++row) {
    if (static_cast<std::uint8_t>(row_owners[row].load()) == device + 1) rows.push_back(row);
  }
  throw_faults_of(rows);
}

}  // namespace opwright::gpu
