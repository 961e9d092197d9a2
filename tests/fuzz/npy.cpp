#include "formats/npy.hpp"

#include "fuzz/target.hpp"

void opwright::fuzz(std::string_view input) {
  const std::string written = format_npy(parse_npy(input, "array.npy"));
  bool is_same = false;
  succeeds([&] { is_same = format_npy(parse_npy(written, "written.npy")) == written; });
  require(is_same, "a written array reads back the same");
}
