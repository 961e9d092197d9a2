#include "onnx/io/model_file.hpp"

#include <algorithm>
#include <fstream>
#include <limits>
#include <map>

#include "core/fail.hpp"
#include "core/interruption.hpp"
#include "core/text.hpp"
#include "onnx/io/encoding.hpp"
#include "onnx/io/order.hpp"
#include "opwright/sdk/math.hpp"

namespace opwright::onnx {
namespace {

namespace fs = std::filesystem;

// No protobuf message is larger.
constexpr std::size_t kLargestFile = std::numeric_limits<std::int32_t>::max();

struct Region {
  fs::path file;
  std::uintmax_t offset = 0;
  std::uintmax_t length = 0;
  auto operator<=>(const Region&) const = default;  // NOLINT(modernize-use-nullptr): misfires.
};

std::string entry(const Tensor& tensor, std::string_view key) {
  const auto found = std::ranges::find(tensor.external_data, key, &Entry::key);
  return found == tensor.external_data.end() ? "" : found->value;
}

bool is_inside(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

// Without any "a/..": past a folder that does not exist, `weakly_canonical` resolves no links.
fs::path location_of(const Tensor& tensor) {
  return fs::path(entry(tensor, "location")).lexically_normal();
}

fs::path data_file(const fs::path& model, const Tensor& tensor) {
  const fs::path folder = fs::canonical(fs::absolute(model).parent_path());
  fs::path file = fs::weakly_canonical(folder / location_of(tensor));
  // A model must not make us copy just any file. Download caches link both files into one folder.
  if (!is_inside(file, folder) && !is_inside(file, fs::canonical(model).parent_path())) {
    fail(ErrorKind::unreadable, "{}: the data of '{}' is in {}, outside the model's folder",
         model.string(), tensor.name, file.string());
  }
  return file;
}

// Nothing for a type whose size opwright does not know, or a size that overflows.
std::optional<std::int64_t> size_in_bytes(const Tensor& tensor) {
  const std::optional<DType> dtype = dtype_of(tensor.type);
  if (!dtype) return std::nullopt;
  auto bytes = static_cast<std::int64_t>(size_of(*dtype));
  for (const std::int64_t extent : tensor.dims) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) return std::nullopt;
  }
  return bytes;
}

Region region_of(const fs::path& model, const Tensor& tensor) {
  const fs::path file = data_file(model, tensor);
  if (!fs::is_regular_file(file)) {
    fail(ErrorKind::unreadable, "{}: the data of '{}' is in {}, which is missing", model.string(),
         tensor.name, file.string());
  }
  const auto size = static_cast<std::int64_t>(fs::file_size(file));
  const auto number = [&](std::string_view key, std::int64_t most, std::int64_t otherwise) {
    const std::string text = entry(tensor, key);
    const std::int64_t value = text.empty() ? otherwise : parse_int(text).value_or(-1);
    if (value >= 0 && value <= most) return value;
    fail(ErrorKind::unreadable, "{}: the {} of '{}' is {}, which does not fit the {} bytes of {}",
         model.string(), key, tensor.name, text.empty() ? std::to_string(value) : text, size,
         file.string());
  };
  const std::int64_t offset = number("offset", size, 0);
  const std::int64_t length =
      number("length", size - offset, size_in_bytes(tensor).value_or(size - offset));
  return {file, static_cast<std::uintmax_t>(offset), static_cast<std::uintmax_t>(length)};
}

std::string read_region(const Region& region) {
  std::string bytes(region.length, '\0');
  std::ifstream file(region.file, std::ios::binary);
  if (!file.seekg(static_cast<std::streamoff>(region.offset)).read(bytes.data(), std::ssize(bytes)))
    fail(ErrorKind::unreadable, "cannot read {}", region.file.string());
  return bytes;
}

// The external data of a new model.
class DataFile {
 public:
  explicit DataFile(const fs::path& path) : name_(path.filename().string()), file_(path) {}

  // Copies the tensor's data here, and points the tensor at it.
  void adopt(Tensor& tensor, const Region& region) {
    if (!offsets_.contains(region)) offsets_[region] = append(region);
    std::erase_if(tensor.external_data, [](const Entry& entry) {
      return entry.key == "location" || entry.key == "offset" || entry.key == "length" ||
             entry.key == "checksum";  // It was the old file's.
    });
    tensor.external_data.push_back({.key = "location", .value = name_});
    tensor.external_data.push_back({.key = "offset", .value = std::to_string(offsets_[region])});
    tensor.external_data.push_back({.key = "length", .value = std::to_string(region.length)});
  }

  void publish() { file_.publish(); }

 private:
  std::uintmax_t append(const Region& region) {
    // Runtimes map large tensors, which needs them to start on a page.
    constexpr std::uintmax_t kPage = 1 << 16;
    constexpr std::uintmax_t kBlock = 1 << 24;
    const std::uintmax_t alignment = region.length >= 16 * kPage ? kPage : 64;
    const std::uintmax_t start = round_up(size_, alignment);
    file_.write(std::string(start - size_, '\0'));
    for (std::uintmax_t done = 0; done < region.length; done += kBlock) {
      file_.write(
          read_region({region.file, region.offset + done, std::min(kBlock, region.length - done)}));
    }
    size_ = start + region.length;
    return start;
  }

  std::string name_;
  OutputFile file_;
  std::uintmax_t size_ = 0;
  std::map<Region, std::uintmax_t> offsets_;
};

void require_room(const fs::path& target, const ModelFile& file, IfExists if_exists) {
  file.require_other_file(target);
  if (if_exists == IfExists::refuse || fs::is_directory(target)) require_new_file(target);
}

}  // namespace

ModelFile ModelFile::read(const fs::path& path) {
  const std::string bytes = read_file(path, kLargestFile);
  std::optional<Model> model = decode(bytes);
  if (!model) {
    fail(ErrorKind::unreadable, "cannot read {}: {}", path.string(),
         bytes.starts_with("version https://git-lfs")
             ? "it is a Git LFS pointer; `git lfs pull` fetches the model"
             : "it is not an ONNX model, or it is cut short");
  }
  sort_nodes(*model);
  ModelFile file{std::move(*model), path, {path}};
  for_each_tensor(file.model, [&](const Tensor& tensor) {
    if (tensor.is_external()) file.sources.insert(path.parent_path() / location_of(tensor));
  });
  return file;
}

std::optional<std::string> ModelFile::external_bytes(const Tensor& tensor) const {
  if (!fs::exists(data_file(path, tensor))) return std::nullopt;
  const Region region = region_of(path, tensor);
  // Or a tensor of one element could have a whole file read.
  if (size_in_bytes(tensor) != static_cast<std::int64_t>(region.length)) return std::nullopt;
  return read_region(region);
}

void ModelFile::require_other_file(const fs::path& target) const {
  for (const fs::path& source : sources) {
    std::error_code missing;
    if (!fs::equivalent(target, source, missing)) continue;
    fail(ErrorKind::unreadable, "cannot write {}: the input is read from it", target.string());
  }
}

std::vector<std::string> write_model(ModelFile file, const fs::path& path, IfExists if_exists) {
  std::vector<std::pair<Tensor*, Region>> external;
  for_each_tensor(file.model, [&](Tensor& tensor) {
    if (tensor.is_external()) external.emplace_back(&tensor, region_of(file.path, tensor));
  });
  const auto encoded = [&] {
    std::string bytes = encode(file.model);
    if (bytes.size() > kLargestFile) {
      fail(ErrorKind::unreadable, "cannot write {}: over 2 GB, a model needs external data",
           path.string());
    }
    return bytes;
  };

  require_room(path, file, if_exists);
  if (external.empty()) {
    write_file(path, encoded(), if_exists);
    return {path.string()};
  }
  const std::string data_path = path.string() + ".data";
  require_room(data_path, file, if_exists);
  DataFile data(data_path);
  for (const auto& [tensor, region] : external) data.adopt(*tensor, region);
  OutputFile graph(path);
  graph.write(encoded());
  // Copying the weights may have taken minutes, so look again.
  for (const fs::path& target : {path, fs::path(data_path)}) require_room(target, file, if_exists);
  const Uninterrupted together;
  data.publish();
  graph.publish();
  return {path.string(), data_path};
}

}  // namespace opwright::onnx
