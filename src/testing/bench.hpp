// Times a workload by the method in bench/README.md.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "testing/rotation.hpp"
#include "testing/workload.hpp"

namespace opwright {

/// A workload's tensors on a device, which all of its policies share.
class Bench {
 public:
  /// On a GPU, it makes a stream of its own unless it is given one.
  Bench(const Workload& workload, Device device, Stream stream = nullptr);

  const Call& call() const { return trial_.call(); }
  const Instance& instance() const { return instance_; }
  std::size_t bytes() const { return rotation_.bytes(); }

  /// Runs the plan once, and says what is wrong with its result, if anything.
  std::string check(const Plan& plan);
  /// Runs it once, and hashes the bits of its result.
  std::size_t fingerprint(const Plan& plan);
  /// Both are in microseconds for each call.
  double time(const Plan& plan);
  double time_floor() const;

 private:
  Context context_for(const Plan& plan);
  /// The outputs, on the CPU, until the next run.
  std::vector<TensorView> run_once(const Plan& plan);
  double time_each(const std::function<void(const Rotation::Set&)>& launch) const;

  Trial trial_;
  Device device_;
  Instance instance_;
  std::shared_ptr<CUstream_st> own_stream_;
  Stream stream_;
  Rotation rotation_;
  Buffer workspace_;
  /// Kept, because fresh pages cost more than the copy.
  std::vector<Tensor> downloads_;
};

/// The plan's policy; or the tunables that it was made with, since an operator need not describe
/// it.
std::string policy_of(const Plan& plan, const Tunables& tunables);

struct Measurement {
  double gigabytes_per_second() const { return static_cast<double>(bytes) / us / 1e3; }

  std::string name;
  std::string family;
  std::string policy;
  /// Whether it is the first of its workload, and no tunable led to it.
  bool is_default = false;
  /// If there is one, nothing was timed.
  std::string failure;
  double us = 0;
  double floor_us = 0;
  std::size_t bytes = 0;
};

/// Checks, then times, each distinct policy that `tunables` lead to, and reports it at once. An
/// empty list stands for the operator's candidates.
void measure(const Workload& workload, std::vector<Tunables> tunables, Device device,
             const std::function<void(const Measurement&)>& report, Stream stream = nullptr);

double median(std::vector<double> values);

}  // namespace opwright
