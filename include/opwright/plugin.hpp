// For the functions of a generated project, which docs/generate.md describes.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "opwright/context.hpp"
#include "opwright/error.hpp"
#include "opwright/host_device.hpp"
#include "opwright/sdk/faults.hpp"
#include "opwright/size.hpp"

/// For generated code. It gives each device's build of `cpu_and_cuda` a symbol of its own.
#define OPWRIGHT_SYMBOL(name_space, device) OPWRIGHT_EXPANDED_SYMBOL(name_space, device)
#define OPWRIGHT_EXPANDED_SYMBOL(name_space, device) __asm__(#name_space "_" #device)

namespace opwright {

/// An attribute of any rank but 0 and 1, in row-major order.
template <typename T>
struct TensorAttribute {
  std::vector<T> values;
  Dims shape;
};

/// Fails the call, so that a kernel which is not written yet never passes for one that works.
[[noreturn]] void not_implemented(const std::string& what);

namespace detail {
using RangeTask = void (*)(const void* body, std::int64_t begin, std::int64_t end);
void run_ranges(const Context& context, std::int64_t count, std::int64_t grain, RangeTask task,
                const void* body);
}  // namespace detail

/// Runs `body(i)` for each i in [0, count) on the host's threads, which take at least `grain` at a
/// time. If one throws, so does this.
template <typename Body>
void for_each_index(const Context& context, std::int64_t count, const Body& body,
                    std::int64_t grain = 4096) {
  const auto task = [](const void* erased, std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) (*static_cast<const Body*>(erased))(i);
  };
  detail::run_ranges(context, count, grain, task, &body);
}

}  // namespace opwright
