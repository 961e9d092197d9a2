#include "runtime/recording.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <set>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "formats/call_printer.hpp"

namespace opwright {
namespace {

constexpr std::string_view kHeading = "# Calls that opwright has recorded.\n";

void append_line(const char* path, const std::string& line) {
  std::error_code ignored;
  const std::string start =
      std::filesystem::is_regular_file(path, ignored) ? InputFile(path).read(kHeading.size()) : "";
  if (!start.empty() && start != kHeading) {
    fail(ErrorKind::unreadable, "{}: {} exists already, and is not a recording", kRecordingVariable,
         path);
  }
  const std::string text = fmt::format("{}{}\n", start.empty() ? kHeading : "", line);
  // Without a buffer it is one write, so the lines of several processes do not mix.
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path, "ae"));
  if (!file || std::setvbuf(file.get(), nullptr, _IONBF, 0) != 0 ||
      std::fwrite(text.data(), 1, text.size(), file.get()) != text.size()) {
    fail(ErrorKind::unreadable, "{}: cannot write {}: {}", kRecordingVariable, path,
         std::strerror(errno));
  }
}

}  // namespace

void record_call(const Operator& op, const Call& call) {
  const char* const path = std::getenv(kRecordingVariable);
  if (path == nullptr || *path == '\0') return;
  static std::mutex mutex;
  static std::set<std::pair<std::string, std::string>> recorded;
  std::pair<std::string, std::string> entry(path, call_key(op.spec(), call));
  const std::lock_guard lock(mutex);
  if (recorded.contains(entry)) return;
  append_line(path, print_workload_line(op.spec(), call));
  recorded.insert(std::move(entry));
}

}  // namespace opwright
