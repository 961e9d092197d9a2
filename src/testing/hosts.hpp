// What `test --host` can send its calls through. A host registers itself from its own folder, in
// an object library that it links into the command.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "core/files.hpp"
#include "testing/runner.hpp"

namespace opwright {

/// As `run_case`, on which most hosts build theirs.
using CaseRunner = std::function<Outcome(const Operator& op, const Case& test, Device device)>;

/// `library` is the plugin library to load, or empty for opwright's own.
using HostOpener = CaseRunner (*)(const std::filesystem::path& library);

struct HostRegistration {
  HostRegistration(const char* name, HostOpener open) noexcept;
};

/// Throws `unavailable`, and says how to add it, if this build has no such host.
CaseRunner open_host(const std::string& name, const std::filesystem::path& library);

}  // namespace opwright
