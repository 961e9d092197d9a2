#include "core/files.hpp"

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

#include "core/fail.hpp"

namespace opwright {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

[[noreturn]] void fail_to(std::string_view verb, const fs::path& path, int code) {
  fail(ErrorKind::unreadable, "cannot {} {}: {}", verb, path.string(),
       std::generic_category().message(code));
}

bool write_and_close(File file, std::string_view bytes) {
  return std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
         std::fclose(file.release()) == 0;
}

}  // namespace

std::string read_file(const fs::path& path, std::size_t limit) {
  const auto check_size = [&](std::uintmax_t size) {
    if (size <= limit) return;
    fail(ErrorKind::unreadable, "cannot read {}: it is larger than the limit of {} bytes",
         path.string(), limit);
  };
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file) fail_to("read", path, errno);

  std::string bytes;
  std::error_code not_regular;  // A pipe has no size, and is measured as it is read.
  if (const std::uintmax_t size = fs::file_size(path, not_regular); !not_regular) {
    check_size(size);
    bytes.reserve(size);
  }
  std::array<char, 1 << 16> block;
  while (std::feof(file.get()) == 0) {
    bytes.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) fail_to("read", path, errno);
    check_size(bytes.size());
  }
  return bytes;
}

void require_new_file(const fs::path& path) {
  std::error_code ignored;
  if (fs::exists(fs::symlink_status(path, ignored))) {
    fail(ErrorKind::unreadable, "{} exists already: remove it, or choose another name",
         path.string());
  }
}

void write_file(const fs::path& path, std::string_view bytes, IfExists if_exists) {
  if (if_exists == IfExists::refuse) require_new_file(path);
  std::error_code ignored;
  // A device or a pipe, such as /dev/stdout, is written to and never renamed over.
  if (fs::is_other(fs::status(path, ignored))) {
    File file(std::fopen(path.c_str(), "wb"));
    if (!file || !write_and_close(std::move(file), bytes)) fail_to("write", path, errno);
    return;
  }
  const fs::path draft =
      path.parent_path() / fmt::format(".opwright-{:08x}", std::random_device()());
  File file(std::fopen(draft.c_str(), "wbx"));
  if (!file) fail_to("write", path, errno);
  if (!write_and_close(std::move(file), bytes) || std::rename(draft.c_str(), path.c_str()) != 0) {
    const int code = errno;
    fs::remove(draft, ignored);
    fail_to("write", path, code);
  }
}

}  // namespace opwright
