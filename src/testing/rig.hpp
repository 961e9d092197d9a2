#pragma once

#include <string>
#include <vector>

#include "testing/guarded.hpp"
#include "testing/trial.hpp"

namespace opwright {

/// A trial's tensors on a device, each between guard bands. Any number of plans may run in it.
class Rig {
 public:
  /// For plans with this one's call and device. The trial must outlive the rig.
  Rig(Trial& trial, const Plan& plan);

  /// Poisons the outputs and a workspace that suits `plan`.
  void reset(const Plan& plan);
  /// Only launches, so it can be captured in a graph.
  void launch(const Plan& plan, Stream stream = nullptr) const;
  /// Resets, launches, and throws what `check_errors` does.
  void run(const Plan& plan);

  /// Copies on the CPU.
  std::vector<Tensor> outputs() const;
  /// What was written that should not have been; or empty.
  std::string damage() const;
  /// The damage, or else the trial's judgement of the outputs. Empty if all is well.
  std::string verdict() const;

 private:
  /// The input whose memory an output takes, if it does.
  std::optional<std::size_t> replaced_input(std::size_t output) const;

  Trial* trial_;
  std::vector<GuardedTensor> inputs_;
  std::vector<GuardedTensor> outputs_;
  GuardedTensor workspace_;
  std::vector<TensorView> input_views_;
  std::vector<TensorView> output_views_;
};

}  // namespace opwright
