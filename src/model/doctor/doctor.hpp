// Why a runtime would not find, or would refuse, the operators of a model in some libraries.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace opwright::onnx {

struct Finding {
  /// As "namespace" or "output count". A note has none, and is no failure.
  std::string mismatch;
  std::string cause;
  std::string fix;
  bool operator==(const Finding&) const = default;
};

using Findings = std::vector<Finding>;

struct Verdict {
  /// A library, or an operator.
  std::string subject;
  /// The nodes of the operator that these findings hold for.
  std::vector<std::string> nodes;
  Findings findings;
};

/// A verdict on each library, and then on the nodes that need one.
std::vector<Verdict> diagnose(const std::filesystem::path& model,
                              const std::vector<std::string>& libraries);

}  // namespace opwright::onnx
