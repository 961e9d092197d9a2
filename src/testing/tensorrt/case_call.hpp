#pragma once

#include <vector>

#include "formats/case.hpp"
#include "hosts/tensorrt/layer/port.hpp"
#include "testing/tensorrt/inspect.hpp"

namespace opwright::tensorrt {

/// A case as a network would put it to a plugin. It is not checked, since the plugin must refuse
/// what is wrong.
struct CaseCall {
  /// Throws `unavailable` if TensorRT could not make such a call.
  CaseCall(const Operator& op, const Case& test, const CreatorInfo& creator);

  /// In the types that the creator advertises, as a program would pass them.
  std::vector<Field> fields;
  /// As the ONNX parser would make them. Nothing if no model could hold the same values.
  std::optional<std::vector<Field>> parsed_fields;
  std::vector<Port> inputs;
  /// With a larger first extent if the spec allows one, so that shapes are dynamic.
  std::vector<Dims> largest_inputs;
  /// The values of each.
  std::vector<Dims> shape_inputs;
  /// Where in the spec each of the plugin's outputs should be.
  std::vector<std::size_t> outputs;
};

}  // namespace opwright::tensorrt
