// A call and what it should give: what case files, golden files and workloads are all read into.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "opwright/context.hpp"

namespace opwright {

/// An element passes if |got - want| <= absolute + relative * |want|, or if it is `want` rounded.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

/// Makes a CPU tensor when the case is run, so that a list of cases takes little memory.
using TensorSource = std::function<Tensor()>;

struct CaseInput {
  std::string name;
  TensorDesc desc;
  /// Of that type and shape. If empty, values are made up from the case's seed.
  TensorSource data;
};

struct CaseOutput {
  std::string name;
  /// Each is checked if it is given.
  std::optional<DType> dtype;
  std::optional<Dims> shape;
  /// If empty, the contract's for the output's type.
  std::optional<Tolerance> tolerance;
  /// Of any type. If empty, the case's oracle is asked, or else the operator's reference.
  TensorSource data;
};

/// Computes outputs, by name, from inputs that are on the CPU and in the spec's order.
using Oracle = std::function<std::map<std::string, Tensor>(const Call& call, Views inputs)>;

struct Case {
  std::string name;
  Attributes attributes;
  Tunables tunables;
  std::vector<CaseInput> inputs;
  /// An optional output is requested by being here. The others are checked even if they are not.
  std::vector<CaseOutput> outputs;
  Oracle oracle;
  /// Gives inputs by name in the place of those that were made up. `with_made_inputs` applies it.
  Oracle input_maker;
  /// If there is one, the call must be refused with a message that contains it.
  std::optional<std::string> error;
  std::uint64_t seed = 0;
  /// Whether every pointer is aligned only to its element.
  bool misaligned = false;
  /// Whether outputs take the place of inputs wherever the spec allows.
  bool in_place = false;
  /// Why the case could not be made, if it could not. It then fails.
  std::string obstacle;
  /// Printed before the case runs.
  std::vector<std::string> notes;
};

}  // namespace opwright
