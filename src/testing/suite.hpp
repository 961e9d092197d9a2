// From a file that `test` is given to the cases that it stands for.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "formats/case.hpp"
#include "opwright/operator.hpp"

namespace opwright {

struct Suite {
  std::filesystem::path file;
  Operator op;
  std::vector<Case> cases;
  /// Printed before the first case runs.
  std::vector<std::string> notes;
};

/// What a spec that is named like no built-in operator means.
enum class OtherSpecs : std::uint8_t {
  refuse,
  describe_a_plugin,  ///< An operator without code of its own, which a host finds in a library.
};

/// A YAML file is a spec, for `load_spec_suite`. For a case file,
/// the operator is the one that the file names; else `op_name`, unless that is empty; else the one
/// that the file's name starts with; else the only one that has the tensors of every case.
Suite load_suite(const std::filesystem::path& file, const std::string& op_name,
                 OtherSpecs others = OtherSpecs::refuse,
                 const std::vector<Operator>& known = builtin_operators());

/// Whether `load_suite` takes the file for a spec.
bool is_spec_file(const std::filesystem::path& file);

}  // namespace opwright
