#pragma once

#include <vector>

#include "hosts/python/array_library.hpp"
#include "runtime/signature.hpp"

namespace opwright::python {

/// The arguments of a Signature. None, or stopping early, leaves one out.
class TupleArguments final : public Arguments {
 public:
  TupleArguments(const nb::tuple& values, const ArrayLibrary& library)
      : values_(values), library_(library) {}

  /// None past the last.
  nb::handle operator[](std::size_t position) const {
    return position < values_.size() ? nb::handle(values_[position]) : nb::handle(Py_None);
  }

  /// One for each input of the call, and None for one that is left out.
  std::vector<nb::handle> tensors(const OpSpec& spec) const;
  std::optional<Attribute> attribute(std::size_t position,
                                     const AttributeSpec& spec) const override;
  std::optional<std::int64_t> integer(std::size_t position) const override;

 private:
  const nb::tuple& values_;
  const ArrayLibrary& library_;
};

}  // namespace opwright::python
