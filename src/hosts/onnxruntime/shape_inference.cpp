#include "hosts/onnxruntime/shape_inference.hpp"

#include <random>

#include "core/text.hpp"
#include "hosts/onnxruntime/attributes.hpp"
#include "spec/shapes.hpp"
#include "spec/types.hpp"
#include "spec/variadic.hpp"

namespace opwright::onnxruntime {
namespace {

// ONNX has names for unknown extents, but no arithmetic on them.
class NamedExtents final : public Algebra {
 public:
  Dim add(std::string name) {
    names_.push_back(std::move(name));
    return Dim::term(names_.size() - 1);
  }

  Dim apply(DimOp /*op*/, Dim /*a*/, Dim /*b*/) override { return add(""); }
  std::optional<Dim> unknown(const std::string& /*name*/) override { return add(""); }

  // The runtime takes an extent with no name for the number -1, and two with one name for equal.
  const std::string& name_of(Dim term) {
    std::string& name = names_[term.id()];
    if (name.empty()) {
      std::random_device random;
      name = fmt::format("unknown_{:08x}{:08x}", random(), random());
    }
    return name;
  }

 private:
  std::vector<std::string> names_;
};

DimList dims_of(Ort::ConstTensorTypeAndShapeInfo info, NamedExtents& extents) {
  const std::vector<std::int64_t> numbers = info.GetShape();
  const std::vector<const char*> names = info.GetSymbolicDimensions();
  DimList dims;
  for (std::size_t axis = 0; axis < numbers.size(); ++axis)
    dims.push_back(numbers[axis] >= 0 ? numbers[axis] : extents.add(names[axis]));
  return dims;
}

Ort::TensorTypeAndShapeInfo info_of(DType dtype, const OutputExtents& dims, NamedExtents& extents) {
  std::vector<std::int64_t> numbers;
  std::vector<std::string> names;
  for (const std::optional<Dim>& ruled : dims) {
    const Dim dim = ruled ? *ruled : extents.add("");
    numbers.push_back(dim.is_known() ? dim.number() : -1);
    names.push_back(dim.is_known() ? "" : extents.name_of(dim));
  }
  return Ort::TensorTypeAndShapeInfo(to_onnx(dtype), numbers, &names);
}

// The runtime does not say which outputs a node has, and before 1.25 it aborts if we name another.
bool may_infer(const TensorSpec& output) { return !output.optional || runtime_minor() >= 25; }

}  // namespace

void infer_node_shapes(const OpSpec& declared, OrtShapeInferContext* node) {
  const OrtApi& api = Ort::GetApi();
  std::size_t count = 0;
  Ort::ThrowOnError(api.ShapeInferContext_GetInputCount(node, &count));
  const ExpandedSpec expanded(declared, count);
  const OpSpec& spec = *expanded;
  NamedExtents extents;
  InputTypes types(spec.inputs.size());
  InputShapes shapes(spec.inputs.size());
  for (std::size_t i = 0; i < std::min(count, shapes.size()); ++i) {
    OrtTensorTypeAndShapeInfo* found = nullptr;
    if (!Ort::Status(api.ShapeInferContext_GetInputTypeShape(node, i, &found)).IsOK()) continue;
    const Ort::ConstTensorTypeAndShapeInfo info(found);
    if (info.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED) continue;
    // An unknown rank reads as 0, and a shape built on that would be silently wrong.
    if (info.GetDimensionsCount() == 0) return;
    types[i] = from_onnx(info.GetElementType(), spec.inputs[i].name);
    shapes[i] = dims_of(info, extents);
  }

  const Attributes attributes = attributes_of(spec, node);
  InferredShapes inferred = infer_shapes(spec, shapes, scope_of(attributes, &extents));
  std::map<std::size_t, Dim> sizes;
  for (const auto [output, axis, size_output] : inferred.sized_axes) {
    if (std::optional<OutputExtents>& dims = inferred.outputs[output].extents)
      (*dims)[axis] = sizes.try_emplace(size_output, extents.add("")).first->second;
  }
  const std::vector<OutputType> output_types = infer_types(spec, types, attributes);
  for (std::size_t i = 0; i < spec.outputs.size(); ++i) {
    const std::optional<OutputExtents>& dims = inferred.outputs[i].extents;
    if (!dims || !may_infer(spec.outputs[i])) continue;
    Ort::ThrowOnError(api.ShapeInferContext_SetOutputTypeShape(
        node, i, info_of(output_types[i].dtype, *dims, extents)));
  }
}

}  // namespace opwright::onnxruntime
