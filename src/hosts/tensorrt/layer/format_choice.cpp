#include "hosts/tensorrt/layer/format_choice.hpp"

#include "expr/unknowns.hpp"
#include "spec/layouts.hpp"
#include "spec/shapes.hpp"
#include "spec/types.hpp"

namespace opwright::tensorrt {
namespace {

// Whether `shape` has the form only if an extent that varies happens to be a fixed number. With
// dynamic channels too, nothing tells the likely form from the others.
bool needs_coincidence(const Form& form, const Dims& shape) {
  if (!form.shape || form.shape->size() != shape.size() || run_count(*form.shape) > 0) return false;
  if (std::cmp_less(form.channel_axis, shape.size()) && shape[form.channel_axis] < 0) return false;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Extent& extent = (*form.shape)[axis];
    if (shape[axis] < 0 && extent.kind == Extent::Kind::value && extent.expr.integer()) return true;
  }
  return false;
}

bool has_channels_last_form(const std::vector<TensorSpec>& tensors) {
  return std::ranges::any_of(tensors, [](const TensorSpec& tensor) {
    return std::ranges::any_of(tensor.forms,
                               [](const Form& form) { return lists(form, Format::channels_last); });
  });
}

class Chooser {
 public:
  Chooser(const OpSpec& spec, const Settings& settings, Ports earlier, const Dims& shape)
      : spec_(spec),
        settings_(settings),
        earlier_(earlier),
        rank_(shape.size()),
        is_input_(earlier.size() < settings.input_count),
        tensor_(tensor_at(spec, settings, earlier.size())),
        forms_choose_(has_channels_last_form(spec.inputs) || has_channels_last_form(spec.outputs)) {
    find_forms(shape);
  }

  std::vector<Choice> choices() const {
    std::vector<Choice> found;
    for (const DType dtype : kTensorTypes) {
      if (is_input_ && !accepts_types(spec_, input_types(dtype))) continue;
      for (const FormatLayout& layout : kFormatLayouts) {
        const Choice choice{dtype, layout.format};
        if (has_format(layout.format, dtype, rank_) && allows(choice)) found.push_back(choice);
      }
    }
    return found;
  }

 private:
  Ports earlier_inputs() const {
    return earlier_.first(std::min(earlier_.size(), settings_.input_count));
  }

  InputTypes input_types(DType next) const {
    InputTypes types;
    for (const Port& port : earlier_inputs()) types.emplace_back(port.dtype);
    if (is_input_) types.emplace_back(next);
    return types;
  }

  // TensorRT does not show the tensors after this one, so the spec is cut short there.
  void find_forms(const Dims& shape) {
    Unknowns unknowns;
    InputShapes shapes;
    for (const Port& port : earlier_inputs()) shapes.emplace_back(unknowns.dims_of(port.shape));
    if (is_input_) shapes.emplace_back(unknowns.dims_of(shape));
    OpSpec start{.name = spec_.name, .attributes = spec_.attributes};
    start.inputs.assign(spec_.inputs.begin(), spec_.inputs.begin() + std::ssize(shapes));
    if (!is_input_) start.outputs = spec_.outputs;
    const InferredShapes inferred = infer_shapes(
        start, shapes, scope_of(settings_.attributes, &unknowns),
        [&](std::size_t input, const Form& form) {
          if (input == earlier_.size() && (forms_.empty() || !needs_coincidence(form, shape)))
            forms_.push_back(form);
          return false;  // So that every form that could match is offered.
        });
    if (!is_input_) {
      const Form* form = inferred.outputs[position_of(spec_.outputs, tensor_.name)].form;
      forms_ = form != nullptr ? std::vector{*form} : tensor_.forms;
    }
    for (std::size_t i = 0; i < earlier_inputs().size() && leader_ == nullptr; ++i) {
      if (inferred.input_forms[i]->formats.size() > 1) leader_ = &layout_of(earlier_[i].format);
    }
  }

  bool form_allows(const Form& form, Format format) const {
    if (!form.like.empty()) return format == earlier_[position_of(spec_.inputs, form.like)].format;
    const FormatLayout& layout = layout_of(format);
    // Tensors that list several formats share one, and its padding.
    if (form.formats.size() > 1 && leader_ != nullptr) {
      if (layout.is_channels_last != leader_->is_channels_last || layout.lanes != leader_->lanes)
        return false;
    } else if (!is_input_ &&
               layout.is_channels_last != (form.formats.front() == Format::channels_last)) {
      return false;
    }
    if (format == Format::linear) return lists(form, format) || lists(form, Format::strided);
    // HWC16 would only give the builder more padding to time.
    return lists(form, Format::channels_last) && layout.is_channels_last &&
           format != Format::hwc16 &&
           std::cmp_equal(form.channel_axis, rank_ - layout.channel_axis);
  }

  bool forms_allow(Format format) const {
    return std::ranges::all_of(forms_, [&](const Form& form) { return form_allows(form, format); });
  }

  // A combination that gives only a type leaves the format to forms that offer a choice.
  bool fixes_format(const TensorType& listed) const {
    return listed.format != Format::linear || !forms_choose_;
  }

  bool agrees(const TensorType& listed, Choice choice) const {
    if (listed.dtype != choice.dtype) return false;
    if (listed.format == Format::channels_last) return layout_of(choice.format).is_channels_last;
    return !fixes_format(listed) ||
           choice.format == (listed.format == Format::strided ? Format::linear : listed.format);
  }

  bool agrees_with_earlier(const Combination& combination) const {
    for (std::size_t i = 0; i < earlier_.size(); ++i) {
      const TensorType* listed = find_named(combination, tensor_at(spec_, settings_, i).name);
      if (listed != nullptr && !agrees(*listed, {earlier_[i].dtype, earlier_[i].format}))
        return false;
    }
    return true;
  }

  bool allows_unlisted(Choice choice) const {
    if (!forms_allow(choice.format)) return false;
    if (is_input_) return true;
    const std::size_t output = position_of(spec_.outputs, tensor_.name);
    return infer_types(spec_, input_types(choice.dtype), settings_.attributes)[output].dtype ==
           choice.dtype;
  }

  bool allows(Choice choice) const {
    if (spec_.combinations.empty()) return allows_unlisted(choice);
    return std::ranges::any_of(spec_.combinations, [&](const Combination& combination) {
      if (!agrees_with_earlier(combination)) return false;
      const TensorType* listed = find_named(combination, tensor_.name);
      if (listed == nullptr) return allows_unlisted(choice);
      return agrees(*listed, choice) && (fixes_format(*listed) || forms_allow(choice.format));
    });
  }

  const OpSpec& spec_;
  const Settings& settings_;
  Ports earlier_;
  std::size_t rank_;
  bool is_input_;
  const TensorSpec& tensor_;
  bool forms_choose_;
  /// Those that the tensor could turn out to have.
  std::vector<Form> forms_;
  /// Of the first earlier input that had a choice.
  const FormatLayout* leader_ = nullptr;
};

}  // namespace

const TensorSpec& tensor_at(const OpSpec& spec, const Settings& settings, std::size_t position) {
  if (position < settings.input_count) return spec.inputs.at(position);
  return spec.outputs[settings.outputs.at(position - settings.input_count)];
}

std::vector<Choice> choices_after(const OpSpec& spec, const Settings& settings, Ports earlier,
                                  const Dims& shape) {
  return Chooser(spec, settings, earlier, shape).choices();
}

}  // namespace opwright::tensorrt
