// Flags in mapped host memory, so that the host can see a kernel's report without waiting for it.

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <span>
#include <vector>

#include "core/fail.hpp"
#include "core/gpu.hpp"
#include "core/status.hpp"
#include "opwright/sdk/cuda/check.hpp"

namespace opwright::gpu {
namespace {

// Bad data has a word of its own, so that it cannot hide a failure of the kernel itself.
struct Flags {
  std::uint32_t failure;
  std::uint32_t bad_data;
};

struct Fault {
  std::atomic<const char*> message;
  std::atomic<OpwrightStatus> status;
};

// A fault's code is its position here, plus one. The table only grows, so it needs no lock.
std::array<Fault, 4096> faults;

std::uint32_t code_of(OpwrightStatus status, const char* message) {
  std::uint32_t code = 1;
  for (Fault& fault : faults) {
    const char* found = fault.message.load(std::memory_order_relaxed);
    if ((found == nullptr && fault.message.compare_exchange_strong(found, message)) ||
        found == message) {
      if (fault.status.load(std::memory_order_relaxed) != status) fault.status = status;
      break;
    }
    ++code;
  }
  return code;
}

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

void throw_faults_of(std::span<const std::size_t> rows) {
  for (const auto word : {&Flags::failure, &Flags::bad_data}) {
    std::uint32_t code = 0;
    for (const std::size_t row : rows) {
      const std::atomic_ref flag(flag_rows.load()[row].*word);
      if (flag.load(std::memory_order_relaxed) != 0) code = std::max(code, flag.exchange(0));
    }
    if (code == 0) continue;
    const char* message = code <= faults.size() ? faults[code - 1].message.load() : nullptr;
    if (message == nullptr) fail(ErrorKind::device, "a GPU kernel reported an unknown fault");
    throw_status(faults[code - 1].status, message);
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

OpwrightFaultFlag fault_flag(int device, Stream stream, OpwrightStatus status,
                             const char* message) {
  Flags& flags = flag_rows.load()[row_of(device, stream)];
  return {status == OPWRIGHT_REFUSED ? &flags.bad_data : &flags.failure, code_of(status, message)};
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
