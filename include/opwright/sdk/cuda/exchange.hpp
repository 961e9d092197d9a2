// Memory through which the blocks of one cooperative launch trade small records.
//
// A record is valid when its tag is the launch's own, so memory that is reused needs no clearing.
// Tags come from a counter on the device, which keeps them right across graph replays.
#pragma once

#include <cstddef>
#include <cstdint>

#include "opwright/sdk/cuda/clear.hpp"
#include "opwright/sdk/faults.hpp"
#include "opwright/sdk/workspace.hpp"

namespace opwright::gpu {

/// Written and read as one 16-byte word.
struct alignas(16) Record {
  float values[2];
  std::uint64_t tag;
};

struct Mailbox {
  unsigned long long* launch_counter;
  Record* records;
  FaultFlag timeout_flag;
};

/// Finds each run a mailbox: a slot of a pool, which its stream or captured graph keeps; or, when
/// no slot is free or large enough, the workspace, which costs a launch to clear.
class Exchange {
 public:
  Exchange() = default;
  /// The tunable EXCHANGE=workspace keeps it off the pool.
  Exchange(std::int64_t records, WorkspaceLayout& workspace, const Target& target);

  Mailbox open(const Context& context) const;

 private:
  class Pool;

  Pool* pool_ = nullptr;
  WorkspaceArray<Record> fallback_;
  Clear clear_;
};

}  // namespace opwright::gpu
