#pragma once

#include <cstddef>
#include <span>

#include "opwright/sdk/math.hpp"

namespace opwright {

inline constexpr std::size_t kWorkspaceAlignment = 256;

/// An array in a workspace that does not exist yet.
template <typename T>
struct WorkspaceArray {
  T* in(std::span<std::byte> workspace) const {
    return reinterpret_cast<T*>(workspace.data() + offset);
  }
  std::size_t bytes() const { return count * sizeof(T); }

  std::size_t offset = 0;
  std::size_t count = 0;
};

/// Both sizes and carves a workspace, so the two cannot disagree.
class WorkspaceLayout {
 public:
  template <typename T>
  WorkspaceArray<T> add(std::size_t count) {
    const WorkspaceArray<T> array{size_, count};
    size_ += round_up(array.bytes(), kWorkspaceAlignment);
    return array;
  }
  std::size_t size() const { return size_; }

 private:
  std::size_t size_ = 0;
};

/// A modest limit for a workspace: twice the bytes of all the tensors of a call, and a megabyte.
template <typename... Tensors>
std::size_t workspace_limit(const Tensors&... tensors) {
  return 2 * (tensors.storage_bytes() + ...) + 1'000'000;
}

}  // namespace opwright
