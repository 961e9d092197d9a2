#include "api/constants.hpp"

#include <algorithm>
#include <bit>
#include <mutex>
#include <vector>

namespace opwright {

TensorView constant_vector(float value, std::int64_t count, Device device) {
  // More channels than models have, so that one vector of each value usually serves them all.
  constexpr std::int64_t kLeastCount = 1 << 14;
  static std::mutex mutex;
  // None is freed, because a captured graph may still read it.
  static std::vector<std::pair<float, Tensor>> made;

  const std::scoped_lock lock(mutex);
  auto found = std::ranges::find_if(made, [&](const std::pair<float, Tensor>& entry) {
    return entry.first == value && entry.second.device == device && entry.second.shape[0] >= count;
  });
  if (found == made.end()) {
    const std::vector values(std::bit_ceil<std::uint64_t>(std::max(count, kLeastCount)), value);
    found = made.emplace(found, value, copy_to(device, {values.data(), Dims{std::ssize(values)}}));
  }
  return {found->second.as<float>(), Dims{count}, device};
}

}  // namespace opwright
