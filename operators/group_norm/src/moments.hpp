#pragma once

#include <opwright/host_device.hpp>

namespace group_norm_op {

/// The statistics of some elements, in the form that merges without cancelling (Chan et al.).
struct Moments {
  /// `other` has at least one element.
  OPWRIGHT_HOST_DEVICE void merge(const Moments& other) {
    const double distance = other.mean - mean;
    const double share = other.count / (count + other.count);
    mean += distance * share;
    squared_deviations += other.squared_deviations + distance * distance * count * share;
    count += other.count;
  }

  double count;
  double mean;
  double squared_deviations;
};

/// One group's entry in the tensor that GroupMoments writes.
struct StoredMoments {
  float count;
  /// The mean is in two parts, as one float cannot carry 10,000 to within 0.00001.
  float mean;
  float rest_of_mean;
  float variance;
};

}  // namespace group_norm_op
