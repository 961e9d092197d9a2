// The code that a project's build makes from its spec, and that its author never edits.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "generate/names.hpp"

namespace opwright::generate {

/// What each file starts with.
inline constexpr std::string_view kGlueStart = "// Written by opwright from the project's spec.";

/// Refuses an operator that nothing could be generated for, and says why.
void require_tensors(const OpSpec& spec);

/// operators.hpp: each operator's tensors and attributes, and the functions to write.
std::string operators_header(const std::vector<OperatorNames>& operators);

/// instances.hpp: what an operator with state or tunables writes instead. It is apart, so that its
/// short names hide nothing in code that does not ask for them.
std::string instances_header(const std::vector<OperatorNames>& operators);

/// library.cpp, which defines `opwright_library`. `triton_code` has each operator's definitions
/// from `compile_triton`, or nothing.
std::string library_source(std::string_view library, std::string_view spec_text,
                           const std::vector<OperatorNames>& operators,
                           const std::vector<std::string>& triton_code);

}  // namespace opwright::generate
