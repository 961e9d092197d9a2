#include "formats/golden_file.hpp"

#include "fuzz/target.hpp"

void opwright::fuzz(std::string_view input) { parse_golden_file(input, "golden.json"); }
