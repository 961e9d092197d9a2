// The signature, the version, the number of fields, and then each one's name, type and data.
// Numbers take 32 bits in the machine's order, and a name or data follows its size.

#include "hosts/tensorrt/layer/serialization.hpp"

#include <cstring>

#include "core/fail.hpp"

namespace opwright::tensorrt {
namespace {

constexpr std::string_view kSignature = "opwright";
constexpr std::uint32_t kVersion = 1;

[[noreturn]] void refuse_damage() { refuse("the engine's data for this layer is damaged"); }

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  std::uint32_t number() {
    std::uint32_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }
  std::string text() { return std::string(take(number())); }
  bool is_done() const { return rest_.empty(); }

 private:
  std::string_view take(std::size_t size) {
    if (size > rest_.size()) refuse_damage();
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  std::string_view rest_;
};

}  // namespace

std::string serialize(const std::vector<Field>& fields) {
  std::string bytes(kSignature);
  const auto add_number = [&](std::size_t number) {
    const auto value = static_cast<std::uint32_t>(number);
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  };
  const auto add_text = [&](const std::string& text) {
    if (!std::in_range<std::int32_t>(bytes.size() + text.size()))
      refuse("the attributes take more than the 2 GiB that TensorRT can store");
    add_number(text.size());
    bytes += text;
  };
  add_number(kVersion);
  add_number(fields.size());
  for (const Field& field : fields) {
    add_text(field.name);
    add_number(static_cast<std::size_t>(field.type));
    add_text(field.bytes);
  }
  return bytes;
}

std::vector<Field> deserialize(std::string_view bytes) {
  if (!bytes.starts_with(kSignature))
    refuse("the engine was built with another plugin of this name; build it again with this one");
  Reader reader(bytes.substr(kSignature.size()));
  if (const std::uint32_t version = reader.number(); version != kVersion) {
    refuse("the engine stores this layer in format {}, but this library reads {}; build it again",
           version, kVersion);
  }
  std::vector<Field> fields;
  for (std::uint32_t left = reader.number(); left > 0; --left) {
    Field& field = fields.emplace_back(Field{reader.text()});
    const std::uint32_t type = reader.number();
    if (type > static_cast<std::uint32_t>(FieldType::int64)) refuse_damage();
    field.type = static_cast<FieldType>(type);
    field.bytes = reader.text();
  }
  if (!reader.is_done()) refuse_damage();
  return fields;
}

}  // namespace opwright::tensorrt
