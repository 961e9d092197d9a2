// The entry point that all the libraries of a generated project have.

#include "library/library.hpp"

extern "C" [[gnu::visibility("default")]] const opwright::LibraryEntry* opwright_library() {
  static const opwright::LibraryEntry entry{opwright::library_abi(),
                                            opwright::glue::library_definition};
  return &entry;
}
