#include "hosts/tensorrt/layer/layer.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "hosts/tensorrt/layer/log.hpp"
#include "hosts/tensorrt/layer/precisions.hpp"
#include "spec/bind.hpp"

namespace opwright::tensorrt {
namespace {

std::vector<OutputType> infer_weak_types(const OpSpec& spec, const std::vector<DType>& inputs,
                                         const Attributes& attributes) {
  try {
    return infer_types(spec, {inputs.begin(), inputs.end()}, attributes);
  } catch (const Error& error) {
    const std::optional<InputTypes> converted = find_precisions(spec, inputs);
    if (!converted) throw;
    log(LogLevel::warning, spec.name,
        fmt::format("{}; only a weakly typed network converts it", error.what()));
    return infer_types(spec, *converted, attributes);
  }
}

void add_shape_inputs(const OpSpec& spec, const std::vector<DimList>& given, Scope& scope) {
  const std::vector<const AttributeSpec*> declared = shape_inputs_of(spec);
  if (given.size() != declared.size()) {
    refuse("it takes {}, but was given {}; an ONNX node lists them in its attribute {}",
           counted(declared.size(), "shape input"), given.size(), kShapeInputIndices);
  }
  for (std::size_t i = 0; i < given.size(); ++i) bind_shape_input(*declared[i], given[i], scope);
}

}  // namespace

Layer::Layer(Operator op, Settings settings)
    : declared_(std::move(op)),
      settings_(std::move(settings)),
      op_(declared_.with_input_count(settings_.input_count)) {}

void Layer::connect(std::size_t inputs, std::size_t outputs) {
  check_input_count(declared_.spec(), inputs);
  if (outputs != output_count())
    refuse("it has {}, but was given {}", counted(output_count(), "output"), outputs);
  if (std::exchange(settings_.input_count, inputs) == inputs) return;
  op_ = declared_.with_input_count(inputs);
  known_choices_.clear();
}

Instance Layer::instance(Device device) const {
  const std::lock_guard lock(instances_->mutex);
  std::list<Instance>& made = instances_->by_device;
  const auto found = std::ranges::find(made, device, &Instance::device);
  return found != made.end() ? *found : made.emplace_back(declared_, settings_.attributes, device);
}

std::vector<DType> Layer::output_types(const std::vector<DType>& inputs, Typing typing) const {
  const Operator op = declared_.with_input_count(inputs.size());
  check_input_count(op.spec(), inputs.size());
  const std::vector<OutputType> inferred =
      typing == Typing::strong
          ? infer_types(op.spec(), {inputs.begin(), inputs.end()}, settings_.attributes)
          : infer_weak_types(op.spec(), inputs, settings_.attributes);
  std::vector<DType> types;
  types.reserve(output_count());
  for (const std::size_t output : settings_.outputs) types.push_back(inferred[output].dtype);
  return types;
}

std::vector<DimList> Layer::output_shapes(const std::vector<DimList>& inputs, Algebra& algebra,
                                          const std::vector<DimList>& shape_inputs,
                                          const DeclareSize& declare_size) const {
  const Operator op = declared_.with_input_count(inputs.size());
  const OpSpec& spec = op.spec();
  Scope scope = scope_of(settings_.attributes, &algebra);
  add_shape_inputs(spec, shape_inputs, scope);
  check_input_count(spec, inputs.size());
  InputShapes given(inputs.begin(), inputs.end());
  given.resize(spec.inputs.size());
  const InferredShapes inferred = infer_shapes(spec, given, std::move(scope));
  std::map<std::size_t, Dim> sizes;
  for (std::size_t i = 0; i < output_count() && declare_size; ++i) {
    const std::size_t output = settings_.outputs[i];
    if (const std::optional<Dim>& bound = inferred.outputs[output].bound)
      sizes[output] = declare_size(i, *bound);
  }
  std::vector<DimList> shapes;
  for (const std::size_t output : settings_.outputs) {
    const auto refuse_open = [&](std::string_view what) {
      refuse("the spec has no rule for {} of output '{}'; give it one, or a shape function", what,
             spec.outputs[output].name);
    };
    const std::optional<OutputExtents>& extents = inferred.outputs[output].extents;
    if (!extents) refuse_open("the shape");
    DimList& shape = shapes.emplace_back();
    for (const std::optional<Dim>& extent : extents.value_or(OutputExtents())) {
      if (!extent) refuse_open(fmt::format("extent {}", shape.size()));
      shape.push_back(extent.value_or(0));
    }
    for (const SizedAxis& sized : inferred.sized_axes) {
      if (sized.output == output && declare_size) shape[sized.axis] = sizes.at(sized.size_output);
    }
  }
  return shapes;
}

bool Layer::supports(Ports ports) {
  const Port& offered = ports.back();
  const Ports earlier = ports.first(ports.size() - 1);
  if (known_choices_.size() < ports.size()) known_choices_.resize(ports.size());
  std::optional<KnownChoices>& known = known_choices_[earlier.size()];
  if (!known || known->shape != offered.shape || !std::ranges::equal(known->earlier, earlier)) {
    known = {{earlier.begin(), earlier.end()},
             offered.shape,
             choices_after(op_.spec(), settings_, earlier, offered.shape)};
  }
  if (std::ranges::count(known->choices, Choice{offered.dtype, offered.format}) > 0) return true;

  std::vector<std::string> accepted;
  for (const Choice& choice : known->choices)
    accepted.push_back(to_string(choice.dtype, choice.format));
  if (accepted.empty()) accepted.emplace_back("nothing");
  log(LogLevel::verbose, op_.name(),
      fmt::format("'{}' is offered as {}, but{} accepts {}",
                  tensor_at(op_.spec(), settings_, earlier.size()).name,
                  to_string(offered.dtype, offered.format),
                  earlier.empty() ? "" : " after the tensors before it",
                  fmt::join(accepted, " or ")));
  return false;
}

std::optional<std::size_t> Layer::aliased_input(std::size_t output) const {
  const std::string& input = op_.spec().outputs[settings_.outputs.at(output)].in_place;
  if (!settings_.in_place || input.empty()) return std::nullopt;
  return position_of(op_.spec().inputs, input);
}

}  // namespace opwright::tensorrt
