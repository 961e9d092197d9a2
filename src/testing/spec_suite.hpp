// The cases of a spec's configs. Golden files and reference scripts are looked for beside the spec,
// and no script runs until a case does.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "spec/spec.hpp"
#include "testing/suite.hpp"

namespace opwright {

/// Reads a spec file. `op_name`, unless it is empty, is the operator to run, and also chooses
/// between the file's operators.
Suite load_spec_suite(const std::filesystem::path& file, const std::string& op_name,
                      OtherSpecs others, const std::vector<Operator>& known);

/// Gives the cases of a case file that lack expected values the script that their operator's spec
/// names. It is looked for beside `spec_file`, and then beside the case file and its folder.
void use_reference_script(Suite& suite, const std::filesystem::path& spec_file);

/// A suite for each spec of the file that one of `operators` has the name and version of; with an
/// `op_name`, only for those of that name. One without configs is tried in each of its types.
std::vector<Suite> load_library_suites(const std::filesystem::path& file,
                                       const std::string& op_name,
                                       const std::vector<Operator>& operators);

}  // namespace opwright
