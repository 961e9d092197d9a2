// From one config of a spec to cases for an operator. Their tensors are paired by position.
#pragma once

#include <vector>

#include "formats/case.hpp"
#include "formats/golden_file.hpp"
#include "opwright/operator.hpp"
#include "spec/spec.hpp"

namespace opwright {

/// Refuses specs whose `generated_cases` would be too many or too large, without making any.
void check_expansion(const std::vector<OpSpec>& specs);

/// Every choice of the config's attributes, each on several made-up shapes.
std::vector<Case> generated_cases(const OpSpec& spec, const Config& config, const Operator& op);

std::vector<Case> golden_cases(const OpSpec& spec, const Config& config, const Operator& op,
                               const std::vector<GoldenCase>& goldens);

}  // namespace opwright
