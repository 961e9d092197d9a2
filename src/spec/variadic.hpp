// A spec with a variadic input stands for one spec for each number of inputs. Expanding it first
// lets all other code take a call's inputs to be those of its spec, one for one.
#pragma once

#include <optional>

#include "spec/spec.hpp"

namespace opwright {

inline bool is_variadic(const OpSpec& spec) {
  return !spec.inputs.empty() && spec.inputs.back().variadic;
}

/// A copy that has `count` inputs, or as few as it can. The parts are `NAME.0`, `NAME.1` and so on.
OpSpec with_input_count(const OpSpec& spec, std::size_t count);

/// How many inputs a call has that gives those of these names. Only a variadic spec's depends on
/// them.
std::size_t input_count_for(const OpSpec& spec, const std::vector<std::string>& names);

/// As `with_input_count`, but borrows a spec that is not variadic.
class ExpandedSpec {
 public:
  ExpandedSpec(const OpSpec& spec, std::size_t count) : declared_(spec) {
    if (is_variadic(spec)) expanded_ = with_input_count(spec, count);
  }

  const OpSpec& operator*() const { return expanded_ ? *expanded_ : declared_; }

 private:
  const OpSpec& declared_;
  std::optional<OpSpec> expanded_;
};

}  // namespace opwright
