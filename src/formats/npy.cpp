#include "formats/npy.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <functional>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "formats/limits.hpp"
#include "opwright/sdk/elements.hpp"
#include "opwright/sdk/math.hpp"

namespace opwright {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kLargestHeader = 1 << 16;
constexpr std::size_t kLargestArray = std::size_t{1} << 36;

struct TypeCode {
  DType dtype;
  std::string_view code;
};
constexpr std::array<TypeCode, 13> kTypeCodes = {{
    {DType::float32, "f4"},
    {DType::float16, "f2"},
    {DType::bfloat16, "V2"},
    {DType::float64, "f8"},
    {DType::int8, "i1"},
    {DType::int16, "i2"},
    {DType::int32, "i4"},
    {DType::int64, "i8"},
    {DType::uint8, "u1"},
    {DType::boolean, "b1"},
    {DType::uint16, "u2"},
    {DType::uint32, "u4"},
    {DType::uint64, "u8"},
}};

// Gives that many more bytes, or as many as are left. No more is asked for than the header accounts
// for, so a pipe need not end to be refused.
using Source = std::function<std::string(std::size_t most)>;

std::string read_header(const Source& source) {
  const auto take = [&](std::size_t size) {
    std::string bytes = source(size);
    if (bytes.size() < size) refuse("it ends inside its header");
    return bytes;
  };
  const std::string magic = source(kMagic.size());
  if (magic.starts_with("PK")) refuse("it is a zip archive, such as .npz; save one array as .npy");
  if (magic != kMagic) refuse("it is not a .npy file");
  const int version = static_cast<unsigned char>(take(2)[0]);
  if (version < 1 || version > 3) refuse("version {} of the .npy format is not known", version);
  const std::string length_bytes = take(version == 1 ? 2 : 4);
  std::uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  if (length > kLargestHeader)
    refuse("its header is larger than the limit of {} bytes", kLargestHeader);
  return take(length);
}

// The header is a Python dictionary. This is its text from the value of `key` on.
std::string_view text_after(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) refuse("its header has no '{}'", key);
  return trim(header.substr(colon + 1));
}

std::string_view descr_of(std::string_view header) {
  const std::string_view text = text_after(header, "descr");
  if (text.find_first_of("'\"") != 0) refuse("it holds records, not numbers");
  return text.substr(1, text.find(text[0], 1) - 1);
}

DType dtype_named(std::string_view descr) {
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  const auto* found = std::ranges::find(kTypeCodes, code, &TypeCode::code);
  if (found == kTypeCodes.end()) refuse("its element type '{}' is not supported", descr);
  return found->dtype;
}

Dims shape_of(std::string_view header) {
  const std::string_view text = text_after(header, "shape");
  const std::size_t end = text.find(')');
  if (!text.starts_with('(') || end == std::string_view::npos) refuse("its shape is not a tuple");
  if (std::ranges::count(text.substr(0, end), ',') >= kHighestRank)
    refuse("its shape has more than the limit of {} axes", kHighestRank);
  Dims shape;
  for (std::string_view item : split(text.substr(1, end - 1), ',')) {
    if (item.empty()) continue;
    if (item.ends_with('L')) item.remove_suffix(1);  // As Python 2 wrote it.
    const auto extent = parse_int(item);
    if (!extent || *extent < 0) refuse("'{}' in its shape is not an extent", item);
    shape.push_back(*extent);
  }
  return shape;
}

Tensor from_column_major(const Tensor& stored) {
  TensorView columns = stored;
  Dims reversed = stored.shape;
  std::ranges::reverse(reversed);
  columns.strides = linear_strides(reversed);
  std::ranges::reverse(columns.strides);
  Tensor rows({stored.dtype, stored.shape});
  copy_elements(columns, rows);
  return rows;
}

std::string read_array(const Source& source, const TensorDesc& desc) {
  const std::size_t size = desc.storage_bytes();
  if (size > kLargestArray)
    refuse("{} is larger than the limit of {} bytes", to_string(desc), kLargestArray);
  std::string bytes = source(size);
  if (bytes.size() < size)
    refuse("{} takes {} bytes, but it has {}", to_string(desc), size, bytes.size());
  if (!source(1).empty()) refuse("{} takes {} bytes, but it has more", to_string(desc), size);
  return bytes;
}

Tensor parse(const Source& source) {
  const std::string header = read_header(source);
  const std::string_view descr = descr_of(header);
  const TensorDesc desc(dtype_named(descr), shape_of(header));
  const std::string bytes = read_array(source, desc);
  Tensor tensor(desc);
  char* data = tensor.as<char>();
  std::ranges::copy(bytes, data);
  if (descr.starts_with('>')) {
    const std::size_t size = size_of(desc.dtype);
    for (std::size_t at = 0; at < bytes.size(); at += size)
      std::reverse(data + at, data + at + size);
  }
  if (desc.dtype == DType::boolean) {
    std::ranges::transform(bytes, data, [](char byte) { return static_cast<char>(byte != 0); });
  }
  if (text_after(header, "fortran_order").starts_with("True")) return from_column_major(tensor);
  return tensor;
}

Tensor parse_from(const Source& source, std::string_view origin) {
  try {
    return parse(source);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::unreadable) throw;
    fail(ErrorKind::unreadable, "{}: {}", origin, error.what());
  }
}

}  // namespace

Tensor parse_npy(std::string_view bytes, std::string_view origin) {
  const auto take = [&](std::size_t most) {
    std::string taken(bytes.substr(0, most));
    bytes.remove_prefix(taken.size());
    return taken;
  };
  return parse_from(take, origin);
}

Tensor read_npy(const std::filesystem::path& path) {
  InputFile file(path);
  return parse_from([&](std::size_t most) { return file.read(most); }, path.string());
}

std::string format_npy(const TensorView& tensor) {
  if (std::ssize(tensor.shape) > kHighestRank)
    refuse("{} axes are too many for a .npy file", tensor.rank());
  // NumPy has no float8, and float32 holds every value of one.
  if (std::ranges::count(kTypeCodes, tensor.dtype, &TypeCode::dtype) == 0)
    return format_npy(convert_elements(tensor, DType::float32));
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  size_of(tensor.dtype) == 1 ? '|' : '<',
                  std::ranges::find(kTypeCodes, tensor.dtype, &TypeCode::dtype)->code,
                  fmt::join(tensor.shape, ", "), tensor.rank() == 1 ? "," : "");
  // Version 1.0: two bytes of version, two of length, and elements that start on 64 bytes.
  constexpr std::size_t kPrefix = kMagic.size() + 4;
  header.resize(round_up(kPrefix + header.size() + 1, 64) - kPrefix, ' ');
  header.back() = '\n';

  std::string bytes(kMagic);
  bytes += {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  bytes += header;
  const TensorDesc linear(tensor.dtype, tensor.shape);
  bytes.resize(bytes.size() + linear.storage_bytes());
  copy_elements(tensor, TensorView(bytes.data() + kPrefix + header.size(), linear));
  return bytes;
}

}  // namespace opwright
