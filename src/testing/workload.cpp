#include "testing/workload.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "formats/case_file.hpp"
#include "runtime/registry.hpp"

namespace opwright {
namespace {

std::map<std::string, WorkloadMaker>& makers() {
  static std::map<std::string, WorkloadMaker> registered;
  return registered;
}

Workload translate(const WorkloadLine& line, const std::vector<Operator>& operators) {
  const JsonNode& node = line.fields.line();
  if (node.find("inputs")) {
    line.fields.allow_keys({"attrs", "inputs", "outputs"});
    return {line.op, find_operator(line.op, operators), read_call(node)};
  }
  if (makers().contains(line.op)) return makers().at(line.op)(line.fields, Random(line.seed));
  std::vector<std::string> known;
  for (const auto& [op, maker] : makers()) known.push_back(op);
  node.reject(fmt::format("a line without 'inputs' cannot be for '{}'{}", line.op,
                          suggestion(line.op, known)));
}

}  // namespace

WorkloadRegistration::WorkloadRegistration(const char* op, WorkloadMaker maker) noexcept {
  makers()[op] = maker;
}

Workload make_workload(const WorkloadLine& line, const std::vector<Operator>& known) {
  try {
    Workload workload = translate(line, known);
    workload.test.name = line.name;
    workload.test.seed = line.seed;
    workload.test.misaligned = line.misaligned;
    return workload;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::refused) throw;
    line.fields.line().reject(error.what());
  }
}

CaseInput normal_input(std::string name, const TensorDesc& desc, Random random, double mean) {
  return {std::move(name), desc, [=] { return normal_tensor(desc, random, mean); }};
}

}  // namespace opwright
