#include "opwright/operator.hpp"

#include "opwright/instance.hpp"
#include "spec/attribute_values.hpp"
#include "spec/bind.hpp"
#include "spec/variadic.hpp"

namespace opwright {

Operator::Operator(std::shared_ptr<const OpSpec> spec, Implementation implementation)
    : spec_(std::move(spec)),
      implementation_(std::make_shared<const Implementation>(std::move(implementation))) {}

const std::string& Operator::name() const { return spec_->name; }

Operator Operator::with_input_count(std::size_t count) const {
  Operator expanded = *this;
  if (is_variadic(*spec_))
    expanded.spec_ = std::make_shared<const OpSpec>(opwright::with_input_count(*spec_, count));
  return expanded;
}

Call Operator::bind(std::vector<std::optional<TensorDesc>> inputs, const Attributes& attributes,
                    const std::vector<std::string>& optional_outputs) const {
  return bind_call(*spec_, std::move(inputs), attributes, optional_outputs);
}

Plan Operator::plan(const Call& call, const Target& target) const {
  check_bound_by(*spec_, call);
  const Instance instance(*this, node_attributes(*spec_, call.attributes), target.device);
  return instance.plan(call, target.tunables, target.threads);
}

}  // namespace opwright
