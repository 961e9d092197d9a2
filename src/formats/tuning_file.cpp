#include "formats/tuning_file.hpp"

#include <fmt/ranges.h>

#include <set>

#include "formats/call_printer.hpp"
#include "formats/json_node.hpp"

namespace opwright {
namespace {

constexpr std::int64_t kFormat = 1;
constexpr const char* kFormatKey = "opwright_tuning";

TunedChoice read_choice(const JsonNode& node) {
  node.allow_keys({"call", "tunables", "policy", "us", "default_us"});
  return {node.at("call").as_string(), node.at("tunables").as_attributes(),
          node.at("policy").as_string(), node.at("us").as_float(),
          node.at("default_us").as_float()};
}

}  // namespace

TuningFile parse_tuning_file(std::string_view text, const std::string& origin) {
  const JsonNode root = JsonNode::parse(text, origin);
  const auto format = root.is_object() ? root.find(kFormatKey) : std::nullopt;
  if (!format) root.reject("it is not a file that `opwright tune` wrote");
  if (format->as_int() != kFormat) {
    root.reject(fmt::format("it has format {}, but this opwright reads {}; tune again",
                            format->as_int(), kFormat));
  }
  root.allow_keys({kFormatKey, "device", "choices"});
  TuningFile file{root.at("device").as_string()};
  std::set<std::string> calls;
  for (const JsonNode& node : root.at("choices").items()) {
    if (!calls.insert(file.choices.emplace_back(read_choice(node)).call).second)
      node.reject("an earlier choice is for the same call");
  }
  return file;
}

std::string print_tuning_file(const TuningFile& file) {
  std::vector<std::string> choices;
  choices.reserve(file.choices.size());
  for (const TunedChoice& choice : file.choices) {
    choices.push_back(fmt::format(R"(
    {{"call": {},
     "tunables": {}, "policy": {}, "us": {:.4g}, "default_us": {:.4g}}})",
                                  json_string(choice.call), print_attributes(choice.tunables),
                                  json_string(choice.policy), choice.us, choice.default_us));
  }
  return fmt::format("{{\n  \"{}\": {},\n  \"device\": {},\n  \"choices\": [{}\n  ]\n}}\n",
                     kFormatKey, kFormat, json_string(file.device), fmt::join(choices, ","));
}

}  // namespace opwright
