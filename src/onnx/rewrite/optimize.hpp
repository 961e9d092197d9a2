#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "onnx/io/model_file.hpp"

namespace opwright::onnx {

enum class Runtime : std::uint8_t { onnxruntime, tensorrt };

struct Report {
  /// How many times each pattern was replaced.
  std::map<std::string, std::size_t> fused;
  /// The nodes that stay, under their operator and the reason.
  std::map<std::string, Names> left;
};

/// Replaces each pattern that is provably one of opwright's operators, in every graph and function.
Report optimize(ModelFile& file, Runtime runtime);

/// What follows that for ONNX Runtime's CUDA provider. No other provider can run the result.
void optimize_layout(ModelFile& file, Report& report);

}  // namespace opwright::onnx
