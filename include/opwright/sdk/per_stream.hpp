#pragma once

#include <map>
#include <mutex>

#include "opwright/device.hpp"

namespace opwright::sdk {

/// One resource, such as a cuBLAS handle, for each stream that an instance runs on. They are all
/// freed with this object. Several threads may share a stream, so a resource is locked while in
/// use.
template <typename Resource>
class PerStream {
 public:
  /// Calls `body(resource)`. A stream's first use makes its resource as `Resource(arguments...)`.
  template <typename Body, typename... Arguments>
  void use(Stream stream, const Body& body, const Arguments&... arguments) const {
    std::unique_lock table_lock(mutex_);
    Slot& slot = slots_.try_emplace(stream, arguments...).first->second;
    table_lock.unlock();
    const std::lock_guard slot_lock(slot.mutex);
    body(slot.resource);
  }

 private:
  struct Slot {
    template <typename... Arguments>
    explicit Slot(const Arguments&... arguments) : resource(arguments...) {}

    Resource resource;
    std::mutex mutex;
  };

  mutable std::mutex mutex_;
  mutable std::map<Stream, Slot> slots_;
};

}  // namespace opwright::sdk
