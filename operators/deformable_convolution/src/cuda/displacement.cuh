#pragma once

#include <opwright/sdk/cuda/vector.cuh>

#include "problem.hpp"

namespace deformable_convolution_op {

/// The offsets and the mask of one tap at one site. Loading them is apart from using them, so that
/// other work can hide the latency.
template <typename T>
class Displacement {
 public:
  Displacement() = default;
  __device__ Displacement(const Problem& problem, const Pointers& pointers, const Site& site,
                          const Tap& tap)
      : row_(problem.rows.position(site.row, tap.row)),
        column_(problem.columns.position(site.column, tap.column)),
        has_mask_(pointers.mask != nullptr) {
    const int channel = tap.channel(problem);
    const T* offsets = static_cast<const T*>(pointers.offset) +
                       problem.offset.of(site.image, site.row, site.column) +
                       2 * channel * problem.offset.channel;
    down_ = Element::load(offsets);
    across_ = Element::load(offsets + problem.offset.channel);
    // A load that is conditional would have to be waited for here.
    const T* mask = static_cast<const T*>(pointers.mask) +
                    problem.mask.of(site.image, site.row, site.column) +
                    channel * problem.mask.channel;
    mask_ = Element::load(has_mask_ ? mask : offsets);
  }

  __device__ Footprint footprint(const PixelGrid& grid) const {
    return footprint_at(grid, row_ + down_[0], column_ + across_[0], has_mask_ ? mask_[0] : 1);
  }

 private:
  using Element = gpu::Vector<T, 1>;

  float row_;
  float column_;
  bool has_mask_;
  Element down_;
  Element across_;
  Element mask_;
};

}  // namespace deformable_convolution_op
