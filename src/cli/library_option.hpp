#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "runtime/registry.hpp"

namespace opwright::cli {

/// --library, for the commands that take an operator's name.
class LibraryOption {
 public:
  Option option() {
    return {"--library", &paths_, "Add the operators of a generated project's library", "LIB"};
  }

  std::vector<Operator> operators() const {
    std::vector<Library> libraries;
    libraries.reserve(paths_.size());
    for (const std::string& path : paths_) libraries.push_back(load_library(path));
    return known_operators(libraries);
  }

 private:
  std::vector<std::string> paths_;
};

}  // namespace opwright::cli
