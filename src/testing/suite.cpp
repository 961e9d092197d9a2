#include "testing/suite.hpp"

#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "formats/case_file.hpp"
#include "formats/limits.hpp"
#include "runtime/registry.hpp"
#include "spec/spec.hpp"
#include "testing/spec_suite.hpp"
#include "testing/trial.hpp"

namespace opwright {
namespace {

bool has_inputs_of(const Operator& declared, const Case& test) {
  const Operator op = for_case(declared, test);
  std::size_t matched = 0;
  for (const auto& input : op.spec().inputs) {
    const auto given = std::ranges::count(test.inputs, input.name, &CaseInput::name);
    if (given == 0 && !input.optional) return false;
    matched += given;
  }
  return matched == test.inputs.size();
}

const Operator& guess_operator(const std::filesystem::path& file, const std::vector<Case>& cases,
                               const std::vector<Operator>& known) {
  const Operator* longest = nullptr;
  std::vector<const Operator*> matching;
  for (const Operator& op : known) {
    if (file.filename().string().starts_with(op.name()) &&
        (longest == nullptr || op.name().size() > longest->name().size())) {
      longest = &op;
    }
    if (std::ranges::all_of(cases, [&](const Case& test) { return has_inputs_of(op, test); })) {
      matching.push_back(&op);
    }
  }
  if (longest != nullptr) return *longest;
  if (matching.size() == 1) return *matching.front();
  refuse("it does not name its operator; add \"op\" to it, or pass --op");
}

}  // namespace

bool is_spec_file(const std::filesystem::path& file) {
  const std::string extension = lower_case(file.extension().string());
  return extension == ".yaml" || extension == ".yml";
}

Suite load_suite(const std::filesystem::path& file, const std::string& op_name, OtherSpecs others,
                 const std::vector<Operator>& known) {
  if (is_spec_file(file)) return load_spec_suite(file, op_name, others, known);
  CaseFile read = parse_case_file(read_file(file, kLargestDataFile), file.string());
  const std::string& name = read.op.empty() ? op_name : read.op;
  try {
    const Operator& op =
        name.empty() ? guess_operator(file, read.cases, known) : find_operator(name, known);
    return {file, op, std::move(read.cases)};
  } catch (const Error& error) {
    fail(ErrorKind::unreadable, "{}: {}", file.string(), error.what());
  }
}

}  // namespace opwright
