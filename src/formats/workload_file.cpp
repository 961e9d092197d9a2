#include "formats/workload_file.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "formats/case_file.hpp"

namespace opwright {
namespace {

// In a file: one for each line and each choice of its tunables.
constexpr std::size_t kMostRuns = 100'000;

void check_runs(const JsonNode& node, std::size_t runs, std::size_t room) {
  if (runs > room)
    node.reject(fmt::format("the file expands to more than the limit of {} runs", kMostRuns));
}

// The cartesian product of an object's lists.
std::vector<Tunables> expand(const JsonNode& object, std::size_t room) {
  check_runs(object, 1, room);
  std::vector<Tunables> all(1);
  for (const auto& [name, node] : object.members()) {
    const std::vector<JsonNode> values = node.is_array() ? node.items() : std::vector{node};
    if (values.empty()) node.reject("the list is empty");
    check_runs(object, all.size() * values.size(), room);
    std::vector<Tunables> longer;
    for (const Tunables& start : all) {
      for (const JsonNode& value : values) longer.emplace_back(start)[name] = value.as_attribute();
    }
    all = std::move(longer);
  }
  return all;
}

std::vector<Tunables> read_tunables(const JsonNode& line, std::size_t room) {
  check_runs(line, 1, room);
  const std::optional<JsonNode> node = line.find("tunables");
  if (!node) return {Tunables()};
  if (!node->is_array()) return expand(*node, room);
  std::vector<Tunables> all;
  for (const JsonNode& object : node->items()) {
    for (Tunables& tunables : expand(object, room - all.size())) all.push_back(std::move(tunables));
  }
  if (all.empty()) node->reject("the list is empty");
  return all;
}

}  // namespace

void WorkloadFields::allow_keys(std::vector<std::string> keys) const {
  keys.insert(keys.end(), {"name", "op", "seed", "misaligned", "tunables"});
  line_.allow_keys(keys);
}

bool WorkloadFields::flag(const std::string& key) const {
  const auto node = line_.find(key);
  return node && node->as_bool();
}

std::int64_t WorkloadFields::integer(const std::string& key, std::int64_t otherwise) const {
  const auto node = line_.find(key);
  return node ? node->as_int() : otherwise;
}

double WorkloadFields::number(const std::string& key, double otherwise) const {
  const auto node = line_.find(key);
  return node ? node->as_float() : otherwise;
}

std::int64_t WorkloadFields::count(const std::string& key) const {
  const JsonNode node = line_.at(key);
  if (node.as_int() < 0) node.reject("it cannot be negative");
  return node.as_int();
}

std::string WorkloadFields::choice(const std::string& key,
                                   const std::vector<std::string>& choices) const {
  const auto node = line_.find(key);
  if (!node) return choices.front();
  std::string chosen = lower_case(node->as_string());
  if (std::ranges::count(choices, chosen) == 0) {
    node->reject(fmt::format("there is no '{}'{}", chosen, suggestion(chosen, choices)));
  }
  return chosen;
}

DType WorkloadFields::dtype(const std::string& key, DType otherwise) const {
  const auto node = line_.find(key);
  return node ? read_dtype(*node) : otherwise;
}

Dims WorkloadFields::extents(const std::string& key) const { return read_shape(line_.at(key)); }

Dims WorkloadFields::sides(const std::string& key, const std::optional<Dims>& otherwise) const {
  if (otherwise && !line_.find(key)) return *otherwise;
  Dims sides = extents(key);
  if (sides.size() != 2) line_.reject(key + " needs a height and a width");
  return sides;
}

ValueRange WorkloadFields::range(const std::string& key,
                                 std::optional<ValueRange> otherwise) const {
  if (otherwise && !line_.find(key)) return *otherwise;
  const JsonNode node = line_.at(key);
  const std::vector<double> ends = node.as_floats();
  if (ends.size() != 2) node.reject("expected the least and the greatest side");
  return {ends[0], ends[1]};
}

TensorDesc WorkloadFields::images() const {
  TensorDesc desc(dtype("dtype", DType::float32), extents("nchw"));
  if (desc.rank() != 4) line_.reject("nchw needs four extents");
  if (flag("channels_last"))
    desc.strides = channels_last_strides(desc.shape, 1, integer("pitch", 0));
  return desc;
}

std::vector<WorkloadLine> parse_workload_file(std::string_view text, const std::string& origin) {
  std::vector<WorkloadLine> lines;
  int number = 0;
  std::size_t room = kMostRuns;
  for (const std::string_view line : split(without_byte_order_mark(text), '\n')) {
    ++number;
    if (line.empty() || line.starts_with('#') || line.starts_with("//")) continue;
    const JsonNode node = JsonNode::parse(line, fmt::format("{}:{}", origin, number));
    const WorkloadFields fields(node);
    lines.push_back({.name = node.at("name").as_string(),
                     .op = node.at("op").as_string(),
                     .seed = static_cast<std::uint64_t>(fields.integer("seed", 0)),
                     .misaligned = fields.flag("misaligned"),
                     .tunables = read_tunables(node, room),
                     .fields = fields});
    room -= lines.back().tunables.size();
  }
  return lines;
}

}  // namespace opwright
