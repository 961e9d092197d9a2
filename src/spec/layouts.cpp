#include "spec/layouts.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"

namespace opwright {
namespace {

// The distance between pixels if it is more than their channels, which only an axis of more than
// one can show.
std::int64_t padded_pitch(const TensorDesc& desc, std::size_t channel_axis) {
  if (channel_axis >= desc.rank() || desc.element_count() == 0) return 0;
  for (std::size_t axis = desc.rank(); axis-- > 0;) {
    if (axis == channel_axis || desc.shape[axis] == 1) continue;
    return desc.strides[axis] > desc.shape[channel_axis] ? desc.strides[axis] : 0;
  }
  return 0;
}

bool has_format(const TensorDesc& desc, Format format, std::size_t channel_axis) {
  if (format == Format::channels_last) {
    return desc.has_strides(
        channels_last_strides(desc.shape, channel_axis, padded_pitch(desc, channel_axis)));
  }
  return format == Format::strided || (format == Format::linear && desc.is_linear());
}

// False where the two formats coincide.
bool has_channels_innermost(const DimList& shape, const DimList& strides, std::size_t axis) {
  if (axis >= shape.size() || std::ranges::count(shape, Dim(0)) > 0) return false;
  return strides[axis] == 1 && shape[axis] != 1 &&
         std::any_of(shape.begin() + axis + 1, shape.end(), [](Dim dim) { return dim != 1; });
}

}  // namespace

bool suits_format(const OpSpec& spec, const InputDescs& inputs, std::size_t index,
                  const Form& form) {
  const std::optional<TensorDesc>& desc = inputs[index];
  if (!desc) return true;
  if (!form.like.empty()) {
    const std::optional<TensorDesc>& source = inputs[position_of(spec.inputs, form.like)];
    return source && desc->has_strides(source->strides);
  }
  return std::ranges::any_of(
      form.formats, [&](Format format) { return has_format(*desc, format, form.channel_axis); });
}

Layouts::Layouts(const OpSpec& spec, const InputDescs& inputs, std::vector<const Form*> forms)
    : spec_(spec), forms_(std::move(forms)) {
  const Form* leader = nullptr;
  std::vector<std::string> sharing;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::optional<TensorDesc>& desc = inputs[i];
    if (!desc) continue;
    const Form& form = *forms_[i];
    if (!suits_format(spec, inputs, i, form)) {
      refuse("input '{}' has the strides [{}] for the shape [{}], but its memory format must be {}",
             spec.inputs[i].name, fmt::join(desc->strides, ", "), fmt::join(desc->shape, ", "),
             form.like.empty() ? fmt::to_string(fmt::join(to_strings(form.formats), " or "))
                               : fmt::format("that of '{}'", form.like));
    }
    if (form.formats.size() > 1 && leader == nullptr) leader = &form;
    if (form.formats.size() > 1 || lists(form, Format::channels_last))
      sharing.push_back(spec.inputs[i].name);
  }
  for (const Format format : leader != nullptr ? leader->formats : Form().formats) {
    if (!try_sharing(format, inputs)) continue;
    if (leader == nullptr) shared_.reset();
    return;
  }
  refuse("the inputs {} must have the same memory format and padding", fmt::join(sharing, ", "));
}

Layouts::Layouts(const OpSpec& spec, const InputShapes& shapes, const InputShapes& strides,
                 std::vector<const Form*> forms)
    : spec_(spec), forms_(std::move(forms)) {
  for (std::size_t i = 0; i < shapes.size() && !shared_; ++i) {
    const std::optional<DimList>& shape = shapes[i];
    const std::optional<DimList>& steps = strides[i];
    if (!shape || !steps || forms_[i]->formats.size() == 1) continue;
    shared_ = has_channels_innermost(*shape, *steps, forms_[i]->channel_axis)
                  ? Format::channels_last
                  : Format::linear;
  }
}

bool Layouts::try_sharing(Format format, const InputDescs& inputs) {
  shared_ = format;
  pitch_ = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::optional<TensorDesc>& desc = inputs[i];
    if (desc && forms_[i]->like.empty() && format_of(*forms_[i]) == Format::channels_last) {
      pitch_ = std::max(pitch_, padded_pitch(*desc, forms_[i]->channel_axis));
    }
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::optional<TensorDesc>& desc = inputs[i];
    if (!desc || format_of(*forms_[i]) == Format::strided) continue;
    if (format_of(*forms_[i]) > Format::strided ||
        !desc->has_strides(strides(*forms_[i], desc->shape)))
      return false;
  }
  return true;
}

const Form& Layouts::source_of(const Form& form) const {
  return form.like.empty() ? form : source_of(*forms_[position_of(spec_.inputs, form.like)]);
}

Format Layouts::format_of(const Form& form) const {
  const Form& source = source_of(form);
  return shared_ && lists(source, *shared_) ? *shared_ : source.formats.front();
}

Dims Layouts::strides(const Form& form, const Dims& shape) const {
  const Format format = format_of(form);
  if (format > Format::strided) refuse("only TensorRT can pass the format {}", to_string(format));
  if (format != Format::channels_last) return linear_strides(shape);
  return channels_last_strides(shape, channel_axis_of(form), pitch_);
}

}  // namespace opwright
