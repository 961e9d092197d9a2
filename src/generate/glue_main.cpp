// `opwright generate --glue` on its own. The command holds the built-in operators, so it cannot
// also write their glue.

#include <cstdio>

#include "generate/project.hpp"

int main(int count, char** arguments) {
  try {
    if (count != 6) throw std::invalid_argument("usage: opwright_glue SPEC --name NAME -o FOLDER");
    opwright::generate::write_glue(arguments[1], arguments[5], arguments[3]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
