// From a workload's line to a case. What the line says is particular to each family of operators,
// so each registers its own translation, in workloads/.
#pragma once

#include <string>

#include "formats/workload_file.hpp"
#include "opwright/operator.hpp"
#include "testing/data.hpp"

namespace opwright {

struct Workload {
  /// What its results are summed up under.
  std::string family;
  Operator op;
  Case test;
};

using WorkloadMaker = Workload (*)(const WorkloadFields& fields, Random random);

/// `const WorkloadRegistration kRelu("relu", make);` handles the lines whose `op` is "relu".
struct WorkloadRegistration {
  WorkloadRegistration(const char* op, WorkloadMaker maker) noexcept;
};

/// A line with `inputs` is a call to any operator, written as in a case file. Makes no data.
Workload make_workload(const WorkloadLine& line,
                       const std::vector<Operator>& known = builtin_operators());

CaseInput normal_input(std::string name, const TensorDesc& desc, Random random, double mean = 0);

}  // namespace opwright
