#include "formats/case_file.hpp"

#include "fuzz/target.hpp"

void opwright::fuzz(std::string_view input) {
  constexpr std::int64_t kMostElementsMade = 4096;
  const CaseFile file = parse_case_file(input, "cases.json");
  for (const Case& test : file.cases) {
    for (const CaseInput& tensor : test.inputs) {
      if (!tensor.data || tensor.desc.element_count() > kMostElementsMade) continue;
      require(tensor.data().shape == tensor.desc.shape, "data has the shape that the case gives");
    }
  }
}
