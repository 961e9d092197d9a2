// The least that any kernel must do: read each input byte once, and write each output byte once.
#pragma once

#include <cstddef>
#include <span>

#include "opwright/device.hpp"

namespace opwright {

/// Both spans start and end on this many bytes.
inline constexpr std::size_t kFloorVectorBytes = 16;

namespace cpu {
void move_bytes(std::span<const std::byte> from, std::span<std::byte> to);
}

namespace gpu {
void move_bytes(std::span<const std::byte> from, std::span<std::byte> to, Stream stream);
}

}  // namespace opwright
