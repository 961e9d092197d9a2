#include "testing/hosts.hpp"

#include <map>

#include "core/fail.hpp"

namespace opwright {
namespace {

std::map<std::string, HostOpener>& hosts() {
  static std::map<std::string, HostOpener> registered;
  return registered;
}

CaseRunner open_native(const std::filesystem::path& /*library*/) {
  return [](const Operator& op, const Case& test, Device device) {
    return run_case(op, test, device);
  };
}

const HostRegistration kNative("native", open_native);

}  // namespace

HostRegistration::HostRegistration(const char* name, HostOpener open) noexcept {
  hosts().emplace(name, open);
}

CaseRunner open_host(const std::string& name, const std::filesystem::path& library) {
  const auto found = hosts().find(name);
  if (found == hosts().end()) {
    fail(ErrorKind::unavailable,
         "{0} was left out of this build of opwright; docs/{0}.md says how to add it", name);
  }
  return found->second(library);
}

}  // namespace opwright
