#include "testing/trial.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "formats/limits.hpp"
#include "opwright/plan_cache.hpp"
#include "spec/attribute_values.hpp"
#include "spec/spec.hpp"
#include "spec/variadic.hpp"
#include "testing/compare.hpp"
#include "testing/data.hpp"

namespace opwright {
namespace {

Tensor make_input(const Operator& op, const Call& call, const CaseInput& input, Random random) {
  if (!input.data) {
    const std::size_t index = input_position(op.spec(), input.name);
    const auto& range_of = op.implementation().input_range;
    return uniform_tensor(input.desc, random.fork(index),
                          range_of != nullptr ? range_of(call, index) : std::nullopt);
  }
  Tensor given = input.data();
  if (given.dtype != input.desc.dtype || given.shape != input.desc.shape) {
    fail(ErrorKind::unreadable, "the data of {} is {}, not {}", input.name, to_string(given),
         to_string(input.desc));
  }
  if (given.strides == input.desc.strides) return given;
  Tensor laid_out = blank_tensor(input.desc);
  copy_elements(given, laid_out);
  return laid_out;
}

std::map<std::string, Tensor> ask_reference(const Operator& op, const Call& call, Views inputs) {
  if (op.implementation().reference == nullptr) return {};
  std::map<std::string, Tensor> outputs;
  std::vector<TensorView> views(call.outputs.size());
  for (std::size_t i = 0; i < views.size(); ++i) {
    const std::optional<TensorDesc>& desc = call.outputs[i];
    if (!desc) continue;
    views[i] = outputs[op.spec().outputs[i].name] =
        Tensor({is_floating(desc->dtype) ? DType::float64 : desc->dtype, desc->shape});
  }
  op.implementation().reference(call, inputs, views);
  const std::vector<TensorView> trimmed = trim_outputs(call, views);
  for (const SizedAxis& sized : call.sized_axes)
    static_cast<TensorDesc&>(outputs[op.spec().outputs[sized.output].name]) = trimmed[sized.output];
  return outputs;
}

std::string check_desc(const TensorDesc& got, const CaseOutput& declared) {
  const TensorDesc want(declared.dtype.value_or(got.dtype), declared.shape.value_or(got.shape));
  if (want.dtype == got.dtype && want.shape == got.shape) return {};
  return fmt::format("it is {} but should be {}", to_string(got), to_string(want));
}

// A few small attributes can ask for an output of any size.
void check_output_sizes(const OpSpec& spec, const Call& call) {
  for (std::size_t i = 0; i < call.outputs.size(); ++i) {
    const TensorDesc desc = call.outputs[i].value_or(TensorDesc());
    if (desc.element_count() <= kMostCaseElements) continue;
    fail(ErrorKind::unreadable, "{} would be {}, which is larger than the limit of {} elements",
         spec.outputs[i].name, to_string(desc), kMostCaseElements);
  }
}

}  // namespace

Operator for_case(const Operator& op, const Case& test) {
  return op.with_input_count(input_count_for(op.spec(), names_of(test.inputs)));
}

Call bind_case(const Operator& declared, const Case& test) {
  const Operator op = for_case(declared, test);
  std::vector<std::optional<TensorDesc>> inputs(op.spec().inputs.size());
  for (const CaseInput& input : test.inputs)
    inputs[input_position(op.spec(), input.name)] = input.desc;
  return op.bind(std::move(inputs), test.attributes, names_of(test.outputs));
}

std::optional<Call> try_to_bind(const Operator& op, const Case& test) {
  try {
    return bind_case(op, test);
  } catch (const Error&) {
    return std::nullopt;
  }
}

Case with_made_inputs(const Operator& op, Case test) {
  if (!test.input_maker || !test.obstacle.empty()) return test;
  try {
    const Trial made_up(op, test);
    std::map<std::string, Tensor> made = test.input_maker(made_up.call(), made_up.inputs());
    for (CaseInput& input : test.inputs) {
      auto found = made.extract(input.name);
      if (!found || input.data) continue;
      const auto tensor = std::make_shared<const Tensor>(std::move(found.mapped()));
      input.data = [tensor, dtype = input.desc.dtype] { return convert_elements(*tensor, dtype); };
      if (tensor->shape == input.desc.shape) continue;
      // What was derived from the old shape no longer holds.
      input.desc = {input.desc.dtype, tensor->shape};
      for (CaseOutput& output : test.outputs) output.shape.reset();
      for (const AttributeSpec& attribute : op.spec().attributes) {
        if (attribute.from_shape) test.attributes.erase(attribute.name);
      }
    }
  } catch (const Error& error) {
    test.obstacle = error.what();
  }
  return test;
}

Trial::Trial(const Operator& op, Case test)
    : op_(for_case(op, test)),
      test_(std::move(test)),
      call_(bind_case(op_, test_)),
      inputs_(call_.inputs.size()) {
  check_output_sizes(op_.spec(), call_);
  for (const CaseInput& input : test_.inputs) {
    inputs_[input_position(op_.spec(), input.name)] =
        make_input(op_, call_, input, Random(test_.seed));
  }
  input_views_ = views_of(inputs_);
}

Instance Trial::instance(Device device) const {
  return {op_, node_attributes(op_.spec(), call_.attributes), device};
}

const CaseOutput* Trial::case_output(std::size_t output) const {
  return find_named(test_.outputs, op_.spec().outputs[output].name);
}

std::vector<std::optional<Tensor>> Trial::make_expected() const {
  std::vector<std::optional<Tensor>> expected(call_.outputs.size());
  std::optional<std::map<std::string, Tensor>> computed;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!call_.outputs[i]) continue;
    if (const CaseOutput* given = case_output(i); given != nullptr && given->data) {
      expected[i] = given->data();
      continue;
    }
    if (!computed) {
      computed = test_.oracle ? test_.oracle(call_, inputs()) : ask_reference(op_, call_, inputs());
    }
    if (auto found = computed->extract(op_.spec().outputs[i].name)) {
      expected[i] = std::move(found.mapped());
    }
  }
  return expected;
}

std::string Trial::judge(Views at_bounds) {
  const std::vector<TensorView> outputs = trim_outputs(call_, at_bounds);
  if (!expected_) expected_ = make_expected();
  const std::vector<std::optional<Tensor>>& expected = *expected_;
  const bool expects_any = std::ranges::any_of(expected, &std::optional<Tensor>::has_value);
  std::vector<std::string> findings;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const CaseOutput* given = case_output(i);
    const std::optional<Tensor>& want = expected[i];
    // A golden file may hold only some of the outputs.
    if (!call_.outputs[i] || (!want && given == nullptr && expects_any)) continue;
    const CaseOutput declared = given != nullptr ? *given : CaseOutput();
    std::string finding = check_desc(outputs[i], declared);
    if (finding.empty()) {
      finding = want ? compare(outputs[i], *want,
                               declared.tolerance.value_or(contract_tolerance(outputs[i].dtype)))
                     : "there is nothing to compare it against: no expected data and no reference";
    }
    if (finding.empty()) continue;
    findings.push_back(fmt::format("{}: {}", op_.spec().outputs[i].name, finding));
  }
  return fmt::to_string(fmt::join(findings, "\n"));
}

}  // namespace opwright
