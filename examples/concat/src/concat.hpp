#pragma once

#include "operators.hpp"

namespace concat_op {

/// A part is `rows` runs of bytes, and each goes into one row of the output.
struct Placement {
  OPWRIGHT_HOST_DEVICE void operator()(std::int64_t i) const {
    to[i / width * pitch + i % width] = from[i];
  }

  const std::byte* from;
  std::byte* to;
  std::int64_t rows, width, pitch;
};

/// Only bytes are moved, so one kernel serves every type.
template <typename Body>
void for_each_part(const Tensors& tensors, const Body& body) {
  if (tensors.joined.element_count() == 0) return;
  const std::int64_t rows = tensors.joined.shape[0];
  const auto row_bytes = [&](const opwright::TensorView& tensor) {
    return static_cast<std::int64_t>(tensor.storage_bytes()) / rows;
  };
  auto* to = tensors.joined.as<std::byte>();
  for (const opwright::TensorView& part : tensors.parts) {
    body(Placement{part.as<std::byte>(), to, rows, row_bytes(part), row_bytes(tensors.joined)});
    to += row_bytes(part);
  }
}

}  // namespace concat_op
