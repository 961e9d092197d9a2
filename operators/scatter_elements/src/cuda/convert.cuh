#pragma once

#include <opwright/sdk/cuda/launch.cuh>
#include <opwright/sdk/cuda/vector.cuh>

#include "cuda/params.hpp"

namespace scatter_elements_op {

/// The cells of one vector of elements, which move 16 bytes at a time too.
template <typename R>
struct alignas(gpu::kVectorBytes) Cells {
  using Vector = gpu::Vector<typename R::Element>;
  static constexpr int kLanes = gpu::kVectorSize<typename R::Element>;

  __device__ static Cells lift(const Vector& vector) {
    Cells cells;
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) cells.lanes[lane] = R::lift(vector.element(lane));
    return cells;
  }

  __device__ Vector finish() const {
    return Vector::of([&](int lane) { return R::finish(lanes[lane]); });
  }

  typename R::Cell lanes[kLanes];
};

template <typename R, bool kFinishes>
__global__ void __launch_bounds__(kThreads) convert(const ConvertParams params) {
  using T = typename R::Element;
  using Vector = gpu::Vector<T>;
  gpu::await_previous_kernel();

  const bool is_aligned = are_aligned(gpu::kVectorBytes, params.from, params.to);
  const std::int64_t vectors = is_aligned ? params.count / Cells<R>::kLanes : 0;
#pragma unroll 1
  for (std::int64_t at = gpu::grid_thread(); at < vectors; at += gpu::grid_threads()) {
    if constexpr (kFinishes) {
      const Cells<R> cells = static_cast<const Cells<R>*>(params.from)[at];
      static_cast<Vector*>(params.to)[at] = cells.finish();
    } else {
      const Vector vector = static_cast<const Vector*>(params.from)[at];
      static_cast<Cells<R>*>(params.to)[at] = Cells<R>::lift(vector);
    }
  }
#pragma unroll 1
  for (std::int64_t at = vectors * Cells<R>::kLanes + gpu::grid_thread(); at < params.count;
       at += gpu::grid_threads()) {
    if constexpr (kFinishes) {
      static_cast<T*>(params.to)[at] =
          R::finish(static_cast<const typename R::Cell*>(params.from)[at]);
    } else {
      static_cast<typename R::Cell*>(params.to)[at] =
          R::lift(static_cast<const T*>(params.from)[at]);
    }
  }
}

}  // namespace scatter_elements_op
