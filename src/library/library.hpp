// Both ends of a generated library: what is linked into it, and what loads it.
#pragma once

#include "opwright/library.hpp"
#include "opwright/plugin_glue.hpp"

namespace opwright {

/// What a library's `opwright_library` returns. Only `abi` may be read before it is compared.
struct LibraryEntry {
  const char* abi;
  const glue::LibraryDefinition& (*definition)();
};

const char* library_abi();

Library make_library(const glue::LibraryDefinition& definition);

/// Throws if the latest kernel launch of this thread has failed.
void check_launch();

}  // namespace opwright
