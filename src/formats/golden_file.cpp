#include "formats/golden_file.hpp"

#include <yaml-cpp/binary.h>

#include "formats/json_node.hpp"
#include "formats/npy.hpp"
#include "opwright/error.hpp"
#include "opwright/sdk/elements.hpp"

namespace opwright {
namespace {

// Older files hold each byte as the character of that number, which JSON has made UTF-8.
std::string from_latin1(std::string_view text) {
  std::string bytes;
  for (const char c : text) {
    const bool continues = (c & 0xC0) == 0x80;
    if (continues)
      bytes.back() = static_cast<char>((bytes.back() & 0x03) << 6 | (c & 0x3F));
    else
      bytes += c;
  }
  return bytes;
}

std::string from_base64(const std::string& text) {
  const std::vector<unsigned char> bytes = YAML::DecodeBase64(text);
  return {bytes.begin(), bytes.end()};
}

Tensor read_tensor(const JsonNode& node) {
  const std::string text = node.at("array").as_string();
  try {
    return parse_npy(text.starts_with("\u0093NUMPY") ? from_latin1(text) : from_base64(text),
                     "array");
  } catch (const Error& error) {
    node.reject(error.what());
  }
}

template <typename T>
Attribute attribute_from(const Tensor& tensor) {
  std::vector<T> values(tensor.element_count());
  read_elements(tensor, 0, std::span(values));
  return {std::move(values), tensor.shape};
}

Attribute read_attribute(const JsonNode& node) {
  if (!node.is_object()) return node.as_attribute();
  const Tensor tensor = read_tensor(node);
  return is_floating(tensor.dtype) ? attribute_from<double>(tensor)
                                   : attribute_from<std::int64_t>(tensor);
}

GoldenTensors read_tensors(const JsonNode& node) {
  GoldenTensors tensors;
  for (const auto& [name, value] : node.members())
    tensors[name] = std::make_shared<Tensor>(read_tensor(value));
  return tensors;
}

GoldenCase read_case(const JsonNode& node) {
  node.allow_keys({"inputs", "attributes", "outputs"});
  GoldenCase golden{read_tensors(node.at("inputs")), {}, read_tensors(node.at("outputs"))};
  if (const std::optional<JsonNode> attributes = node.find("attributes")) {
    for (const auto& [name, value] : attributes->members())
      golden.attributes[name] = read_attribute(value);
  }
  return golden;
}

}  // namespace

GoldenFile parse_golden_file(std::string_view text, const std::string& origin) {
  GoldenFile file;
  for (const auto& [config, cases] : JsonNode::parse(text, origin).members()) {
    for (const JsonNode& node : cases.items()) file[config].push_back(read_case(node));
  }
  return file;
}

}  // namespace opwright
