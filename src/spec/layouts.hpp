// How formats become strides.
#pragma once

#include <optional>
#include <vector>

#include "opwright/tensor.hpp"
#include "spec/shapes.hpp"

namespace opwright {

using InputDescs = std::vector<std::optional<TensorDesc>>;

inline bool lists(const Form& form, Format format) {
  return std::ranges::count(form.formats, format) > 0;
}

/// Whether input `index`, taken alone, has strides that `form` allows.
bool suits_format(const OpSpec& spec, const InputDescs& inputs, std::size_t index,
                  const Form& form);

/// The memory layout of one call.
class Layouts {
 public:
  /// `forms` holds the alternative that each input took. Refuses strides that it does not allow.
  Layouts(const OpSpec& spec, const InputDescs& inputs, std::vector<const Form*> forms);
  /// The layout without padding that is nearest to any strides. A term is taken to be more than 1.
  Layouts(const OpSpec& spec, const InputShapes& shapes, const InputShapes& strides,
          std::vector<const Form*> forms);

  Format format_of(const Form& form) const;
  std::size_t channel_axis_of(const Form& form) const { return source_of(form).channel_axis; }
  /// The canonical strides of an input or an output. A `strided` output is linear.
  Dims strides(const Form& form, const Dims& shape) const;

 private:
  const Form& source_of(const Form& form) const;
  bool try_sharing(Format format, const InputDescs& inputs);

  const OpSpec& spec_;
  std::vector<const Form*> forms_;
  /// Of the tensors that list several formats.
  std::optional<Format> shared_;
  /// Of every channels-last tensor, or 0 if pixels are not padded.
  std::int64_t pitch_ = 0;
};

}  // namespace opwright
