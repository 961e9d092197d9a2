#include "testing/floor.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <numeric>

#include "opwright/sdk/cpu/parallel.hpp"
#include "opwright/sdk/math.hpp"

namespace opwright::cpu {
namespace {

constexpr std::size_t kTaskBytes = 128 << 10;

template <typename Byte>
std::span<Byte> piece_of(std::span<Byte> bytes, std::size_t task) {
  const std::span<Byte> rest = bytes.subspan(std::min(bytes.size(), task * kTaskBytes));
  return rest.first(std::min(rest.size(), kTaskBytes));
}

void read_only(std::span<const std::byte> bytes) {
  const auto* words = reinterpret_cast<const std::uint64_t*>(bytes.data());
  [[maybe_unused]] const volatile std::uint64_t kept = std::accumulate(
      words, words + bytes.size() / sizeof(*words), std::uint64_t{0}, std::bit_xor());
}

}  // namespace

void move_bytes(std::span<const std::byte> from, std::span<std::byte> to) {
  const std::size_t tasks = ceil_div(std::max(from.size(), to.size()), kTaskBytes);
  parallel_for(default_thread_pool(), tasks, [&](std::int64_t task) {
    const std::span<const std::byte> source = piece_of(from, task);
    const std::span<std::byte> target = piece_of(to, task);
    const std::size_t common = std::min(source.size(), target.size());
    std::ranges::copy(source.first(common), target.begin());
    std::memset(target.data() + common, 0, target.size() - common);
    read_only(source.subspan(common));
  });
}

}  // namespace opwright::cpu
