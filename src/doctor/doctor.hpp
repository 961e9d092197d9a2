// Why a runtime would not find, or would refuse, the operators of a model in some libraries.
#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "testing/onnxruntime/load_model.hpp"

namespace opwright::onnx {

struct Finding {
  bool is_problem() const { return !mismatch.empty(); }

  /// As "namespace" or "output count". A note has none, and is no failure.
  std::string mismatch;
  std::string cause;
  std::string fix;
  bool operator==(const Finding&) const = default;
};

using Findings = std::vector<Finding>;

inline bool has_problem(const Findings& findings) {
  return std::ranges::any_of(findings, &Finding::is_problem);
}

struct Verdict {
  /// A library, or an operator.
  std::string subject;
  /// The nodes of the operator that these findings hold for.
  std::vector<std::string> nodes;
  Findings findings;
};

struct Examination {
  std::filesystem::path model;
  std::vector<std::string> libraries;
  /// What the application sets before it registers libraries with ONNX Runtime.
  onnxruntime::SessionEntries session_entries;
};

struct Diagnosis {
  /// On each library, and then on the nodes that need one.
  std::vector<Verdict> verdicts;
  bool is_for_onnxruntime = false;
  /// Whether some node has a kernel only for a GPU.
  bool needs_gpu = false;
};

/// What can be told without the runtime.
Diagnosis diagnose(const Examination& examination);

}  // namespace opwright::onnx
