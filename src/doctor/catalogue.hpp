// What a library registers, in the same terms for every runtime.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "doctor/doctor.hpp"
#include "onnx/infer/graph_facts.hpp"
#include "opwright/tensorrt.hpp"
#include "spec/spec.hpp"
#include "testing/tensorrt/parser.hpp"

namespace opwright::onnx {

enum class Host : std::uint8_t { native, onnxruntime, tensorrt };

/// Compares a node that has found its operator with what that operator takes.
using Check = std::function<void(const Use& use, const ModelFile& file, Findings& findings)>;

struct Offer {
  std::string name;
  std::string version;
  /// TensorRT's namespace, or ONNX Runtime's domain.
  std::string family;
  /// The versions of the domain that ONNX Runtime offers it in.
  std::int64_t first_opset = 1;
  std::int64_t last_opset = std::numeric_limits<std::int32_t>::max();
  bool runs_on_cpu = true;
  /// Only of a TensorRT plugin.
  tensorrt::Interface interface = tensorrt::Interface::v3;
  Check check;
};

struct Catalogue {
  std::filesystem::path path;
  Host host = Host::native;
  bool is_loaded = true;
  /// That of the TensorRT that it is for. One that does not show it counts as for the newest.
  tensorrt::Parser parser{11};
  std::vector<Offer> offers;
  /// About the library itself.
  Findings findings;
};

/// Loads a library, which runs its code, and tells by its entry points which runtime it is for.
Catalogue open_library(const std::filesystem::path& path,
                       const onnxruntime::SessionEntries& entries);

/// Each fills in the offers of a library that is loaded.
void list_onnxruntime_offers(void* entry_point, const onnxruntime::SessionEntries& entries,
                             Catalogue& catalogue);
void list_tensorrt_offers(Catalogue& catalogue);

}  // namespace opwright::onnx
