// Protocol Buffers' wire format, for structs that list their fields in a `Fields` specialisation.
//
// This stands in for libprotobuf, whose maintained versions come only with Abseil's shared
// libraries, which the command could not count on. It also leaves opwright free of any one version
// of ONNX's schema: a field that is not listed is copied as it is.
#pragma once

#include <bit>
#include <concepts>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "onnx/io/onnx.hpp"

namespace opwright::onnx::wire {

static_assert(std::endian::native == std::endian::little);

/// Has `static void list(auto& message, auto&& field)`, which calls `field(number, member)` for
/// each member, with `kPacked` after it for a packed one. Numbers are below 32.
template <typename SomeMessage>
struct Fields;

inline constexpr bool kPacked = true;

struct Malformed {};

enum class Encoding : std::uint8_t { varint = 0, fixed64 = 1, bytes = 2, fixed32 = 5 };

template <typename T>
concept Varint = std::integral<T> || std::is_enum_v<T>;

template <typename T>
inline constexpr Encoding kEncodingOf = Varint<T>                ? Encoding::varint
                                        : std::same_as<T, float> ? Encoding::fixed32
                                                                 : Encoding::bytes;

class Reader {
 public:
  explicit Reader(std::string_view bytes, int depth = 0) : bytes_(bytes), depth_(depth) {
    if (depth > kDeepest) throw Malformed();
  }

  template <std::derived_from<Message> T>
  void read_fields(T& message) {
    while (!bytes_.empty()) {
      const char* start = bytes_.data();
      const std::uint64_t tag = varint();
      const auto encoding = static_cast<Encoding>(tag & 7);
      if (tag >> 3 == 0) throw Malformed();
      bool is_listed = false;
      Fields<T>::list(message, [&](unsigned number, auto& member, bool = false) {
        if (number != tag >> 3) return;
        read(encoding, member);
        message.given_fields |= 1U << number;
        is_listed = true;
      });
      if (is_listed) continue;
      payload(encoding);
      message.other_fields.append(start, bytes_.data());
    }
  }

 private:
  static constexpr int kDeepest = 100;  // As libprotobuf.

  std::string_view take(std::uint64_t size) {
    if (size > bytes_.size()) throw Malformed();
    const std::string_view taken = bytes_.substr(0, size);
    bytes_.remove_prefix(size);
    return taken;
  }

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(take(1)[0]);
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    throw Malformed();
  }

  std::string_view payload(Encoding encoding) {
    if (encoding == Encoding::bytes) return take(varint());
    if (encoding == Encoding::fixed32) return take(4);
    if (encoding == Encoding::fixed64) return take(8);
    if (encoding != Encoding::varint) throw Malformed();
    varint();
    return {};
  }

  template <typename T>
  void read(Encoding encoding, T& value) {
    if (encoding != kEncodingOf<T>) throw Malformed();
    if constexpr (Varint<T>) {
      value = static_cast<T>(varint());
    } else if constexpr (std::same_as<T, float>) {
      std::memcpy(&value, payload(encoding).data(), sizeof value);
    } else if constexpr (std::same_as<T, std::string>) {
      value = payload(encoding);
    } else {
      Reader(payload(encoding), depth_ + 1).read_fields(value);
    }
  }

  template <typename T>
  void read(Encoding encoding, std::optional<T>& value) {
    read(encoding, value ? *value : value.emplace());
  }

  template <typename T>
  void read(Encoding encoding, std::vector<T>& values) {
    if (encoding != Encoding::bytes || kEncodingOf<T> == Encoding::bytes)
      return read(encoding, values.emplace_back());
    Reader packed(payload(encoding));
    while (!packed.bytes_.empty()) packed.read(kEncodingOf<T>, values.emplace_back());
  }

  std::string_view bytes_;
  int depth_;
};

class Writer {
 public:
  explicit Writer(std::string& bytes) : bytes_(bytes) {}

  template <std::derived_from<Message> T>
  void write_fields(const T& message) {
    Fields<T>::list(message, [&](unsigned number, const auto& member, bool is_packed = false) {
      write(number, member, (message.given_fields >> number & 1) != 0, is_packed);
    });
    bytes_ += message.other_fields;
  }

 private:
  static std::string varint(std::uint64_t value) {
    std::string bytes;
    for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
    return bytes += static_cast<char>(value);
  }

  void tag(unsigned number, Encoding encoding) {
    bytes_ += varint(number << 3 | static_cast<unsigned>(encoding));
  }

  void with_length(const auto& write_payload) {
    const std::size_t start = bytes_.size();
    write_payload();
    bytes_.insert(start, varint(bytes_.size() - start));
  }

  template <typename T>
  void payload(const T& value) {
    if constexpr (Varint<T>) {
      bytes_ += varint(static_cast<std::int64_t>(value));
    } else if constexpr (std::same_as<T, float>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (std::same_as<T, std::string>) {
      bytes_.append(varint(value.size())).append(value);
    } else {
      with_length([&] { write_fields(value); });
    }
  }

  template <typename T>
  void write(unsigned number, const T& value, bool is_given, bool /*is_packed*/) {
    if constexpr (!std::derived_from<T, Message>) {
      if (!is_given && value == T()) return;
    }
    tag(number, kEncodingOf<T>);
    payload(value);
  }

  template <typename T>
  void write(unsigned number, const std::optional<T>& value, bool /*is_given*/,
             bool /*is_packed*/) {
    if (value) write(number, *value, true, false);
  }

  template <typename T>
  void write(unsigned number, const std::vector<T>& values, bool /*is_given*/, bool is_packed) {
    if (is_packed && !values.empty()) {
      tag(number, Encoding::bytes);
      with_length([&] {
        for (const T& value : values) payload(value);
      });
    } else {
      for (const T& value : values) write(number, value, true, false);
    }
  }

  std::string& bytes_;
};

}  // namespace opwright::onnx::wire
