#pragma once

#include <optional>
#include <string>
#include <vector>

#include "opwright/call.hpp"
#include "opwright/error.hpp"
#include "spec/layouts.hpp"
#include "spec/shapes.hpp"
#include "spec/types.hpp"

namespace opwright {

/// An output, as far as the spec has rules for it.
struct InferredOutput {
  OutputType type;
  std::optional<OutputExtents> extents;
  Format format = Format::linear;
};

struct InferredCall {
  /// Lacks the outputs whose shape is not wholly known.
  Call call;
  /// Nothing for an optional output that was not asked for.
  std::vector<std::optional<InferredOutput>> outputs;
};

/// What binding does about strides that the spec does not allow.
enum class Strides : std::uint8_t {
  refuse,
  /// The call describes each input in the nearest layout that is allowed and has no padding. The
  /// caller copies the inputs that differ from their description.
  replace,
};

/// Refuses too many inputs, or too few to include each that is required.
void check_input_count(const OpSpec& spec, std::size_t count);

/// Checks a call against a spec; a refusal names the operator and the rule that is broken.
InferredCall infer_call(const OpSpec& spec, InputDescs inputs, const Attributes& attributes,
                        const std::vector<std::string>& optional_outputs = {},
                        Strides strides = Strides::refuse);

/// As `infer_call`, but also refuses if the spec leaves an output's shape open.
Call bind_call(const OpSpec& spec, InputDescs inputs, const Attributes& attributes,
               const std::vector<std::string>& optional_outputs = {},
               Strides strides = Strides::refuse);

/// For a host that lays out the outputs too, in formats of its own. It checks `call` against the
/// spec, and fills in derived attributes and the bounds of extents that depend on data. The values
/// of shape inputs may be missing.
Call bind_host_call(const OpSpec& spec, Call call);

/// Refuses a call that has another number of tensors than the spec.
void check_bound_by(const OpSpec& spec, const Call& call);

/// Runs `body`, and starts the message of any Error with the operator's name.
template <typename Body>
auto naming_operator(const OpSpec& spec, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    throw Error(error.kind(), spec.name + ": " + error.what());
  }
}

/// A view for each of a call's inputs or outputs, whether it has that one or not.
std::vector<TensorView> views_without_data(const InputDescs& descs, Device device);

}  // namespace opwright
