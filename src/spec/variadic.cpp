#include "spec/variadic.hpp"

namespace opwright {
namespace {

std::string part_name(const std::string& input, std::size_t part) {
  return fmt::format("{}.{}", input, part);
}

template <typename Item>
void name_each_part(std::vector<Item>& items, const std::string& input, std::size_t parts) {
  const std::size_t position = position_of(items, input);
  if (position == items.size()) return;
  Item item = items[position];
  items.erase(items.begin() + static_cast<std::ptrdiff_t>(position));
  for (std::size_t part = 0; part < parts; ++part) {
    item.name = part_name(input, part);
    items.push_back(item);
  }
}

}  // namespace

OpSpec with_input_count(const OpSpec& spec, std::size_t count) {
  OpSpec expanded = spec;
  if (!is_variadic(spec)) return expanded;
  const TensorSpec& whole = spec.inputs.back();
  expanded.inputs.pop_back();
  const std::size_t parts = std::max(count, spec.inputs.size()) - expanded.inputs.size();
  for (std::size_t i = 0; i < parts; ++i) {
    TensorSpec& part = expanded.inputs.emplace_back(whole);
    part.name = part_name(whole.name, i);
    part.variadic = false;
    part.part_of = whole.name;
  }
  for (TensorSpec& output : expanded.outputs) {
    if (output.in_place == whole.name) output.in_place = part_name(whole.name, 0);
    for (Form& form : output.forms) {
      if (form.like == whole.name) form.like = part_name(whole.name, 0);
    }
  }
  for (Combination& types : expanded.combinations) name_each_part(types, whole.name, parts);
  for (Config& config : expanded.tests.configs) {
    name_each_part(config.types, whole.name, parts);
    name_each_part(config.inputs, whole.name, parts);
  }
  return expanded;
}

std::size_t input_count_for(const OpSpec& spec, const std::vector<std::string>& names) {
  if (!is_variadic(spec)) return spec.inputs.size();
  const auto is_part = [&](const std::string& name) {
    return find_named(spec.inputs, name) == nullptr;
  };
  return spec.inputs.size() - 1 + std::max<std::size_t>(std::ranges::count_if(names, is_part), 1);
}

}  // namespace opwright
