#pragma once

#include "hosts/tensorrt/layer/layer.hpp"
#include "spec/support.hpp"

namespace opwright::tensorrt {

inline Operator operator_from(const std::string& spec, Implementation code = {}) {
  return {std::make_shared<const OpSpec>(spec_from(spec)), std::move(code)};
}

inline Settings settings_of(const OpSpec& spec, const Attributes& attributes) {
  std::vector<Field> fields;
  for (const auto& [name, value] : attributes) fields.push_back(make_field(name, value));
  return settings_from(spec, views_of(fields));
}

inline Layer layer_of(const Operator& op, const Attributes& attributes = {}) {
  return {op, settings_of(op.spec(), attributes)};
}

}  // namespace opwright::tensorrt
