#include "core/files.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <random>
#include <system_error>

#include "core/fail.hpp"
#include "core/interruption.hpp"

namespace opwright {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to(std::string_view verb, const fs::path& path, int code) {
  fail(ErrorKind::unreadable, "cannot {} {}: {}", verb, path.string(),
       std::generic_category().message(code));
}

// A pipe has none, and is measured as it is read.
std::size_t known_size(const fs::path& path) {
  std::error_code not_regular;
  const std::uintmax_t size = fs::file_size(path, not_regular);
  return not_regular ? 0 : size;
}

}  // namespace

InputFile::InputFile(fs::path path) : path_(std::move(path)) {
  file_.reset(std::fopen(path_.c_str(), "rb"));
  if (!file_) fail_to("read", path_, errno);
}

std::string InputFile::read(std::size_t most) {
  std::string bytes;
  bytes.reserve(std::min(most, known_size(path_)));
  std::array<char, 1 << 16> block;
  while (bytes.size() < most && std::feof(file_.get()) == 0) {
    const std::size_t wanted = std::min(block.size(), most - bytes.size());
    bytes.append(block.data(), std::fread(block.data(), 1, wanted, file_.get()));
    if (std::ferror(file_.get()) != 0) fail_to("read", path_, errno);
  }
  return bytes;
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  std::error_code error;
  if (!fs::is_other(fs::status(path_, error))) {
    target_ = fs::weakly_canonical(path_, error);
    if (error) fail_to("write", path_, error.value());
    draft_ = target_.parent_path() / fmt::format(".opwright-{:08x}", std::random_device()());
  }
  if (draft_.empty()) {
    file_.reset(std::fopen(path_.c_str(), "wb"));  // A pipe may wait here for its reader.
  } else {
    const Uninterrupted step;
    file_.reset(std::fopen(draft_.c_str(), "wbx"));
    if (file_) step.leftovers().paths.insert(draft_);
  }
  if (!file_) fail_to("write", path_, errno);
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  fs::remove(draft_, ignored);
  Uninterrupted().leftovers().paths.erase(draft_);
}

void OutputFile::write(std::string_view bytes) {
  // Flushed, so that a full disk shows before any file of a set is published.
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size() ||
      std::fflush(file_.get()) != 0) {
    fail_to("write", path_, errno);
  }
}

void OutputFile::publish() {
  if (std::fclose(file_.release()) != 0) fail_to("write", path_, errno);
  if (draft_.empty()) return;
  std::error_code error;
  if (const fs::file_status old = fs::status(target_, error); fs::is_regular_file(old))
    fs::permissions(draft_, old.permissions(), error);
  const Uninterrupted step;
  fs::rename(draft_, target_, error);
  if (error) fail_to("write", path_, error.value());
}

std::string read_file(const fs::path& path, std::size_t limit) {
  InputFile file(path);
  if (known_size(path) <= limit) {
    std::string bytes = file.read(limit);
    if (file.read(1).empty()) return bytes;
  }
  fail(ErrorKind::unreadable, "cannot read {}: it is larger than the limit of {} bytes",
       path.string(), limit);
}

void require_new_file(const fs::path& path) {
  std::error_code ignored;
  if (fs::exists(fs::symlink_status(path, ignored))) {
    fail(ErrorKind::unreadable, "{} exists already: remove it, or choose another name",
         path.string());
  }
}

fs::path own_program() { return fs::read_symlink("/proc/self/exe"); }

fs::path own_library_folder() { return own_program().parent_path().parent_path() / "lib"; }

void write_file(const fs::path& path, std::string_view bytes, IfExists if_exists) {
  if (if_exists == IfExists::refuse) require_new_file(path);
  OutputFile file(path);
  file.write(bytes);
  file.publish();
}

}  // namespace opwright
