// TensorRT's types and ours. Whatever includes this is compiled once for each major version.
#pragma once

#include <NvInferRuntime.h>

#include "core/fail.hpp"
#include "expr/dim.hpp"
#include "hosts/tensorrt/layer/fields.hpp"
#include "hosts/tensorrt/layer/port.hpp"

#define OPWRIGHT_HAS_PLUGIN_V3 (NV_TENSORRT_MAJOR >= 10)

namespace opwright::tensorrt {
// The command holds every version at once, so the build gives each its own name for this
// namespace, and for TensorRT's.
inline namespace this_sdk {

namespace nv = nvinfer1;

#if OPWRIGHT_HAS_PLUGIN_V3
using AnyCreator = nv::IPluginCreatorInterface;
#else
using AnyCreator = nv::IPluginCreator;
#endif

inline constexpr std::pair<DType, nv::DataType> kDataTypes[] = {
    {DType::float32, nv::DataType::kFLOAT},     {DType::float16, nv::DataType::kHALF},
    {DType::int8, nv::DataType::kINT8},         {DType::int32, nv::DataType::kINT32},
    {DType::boolean, nv::DataType::kBOOL},      {DType::uint8, nv::DataType::kUINT8},
#if NV_TENSORRT_MAJOR >= 10
    {DType::bfloat16, nv::DataType::kBF16},     {DType::int64, nv::DataType::kINT64},
    {DType::float8_e4m3fn, nv::DataType::kFP8},
#endif
};

inline constexpr std::pair<Format, nv::TensorFormat> kFormats[] = {
    {Format::linear, nv::TensorFormat::kLINEAR}, {Format::chw2, nv::TensorFormat::kCHW2},
    {Format::chw4, nv::TensorFormat::kCHW4},     {Format::chw16, nv::TensorFormat::kCHW16},
    {Format::chw32, nv::TensorFormat::kCHW32},   {Format::cdhw32, nv::TensorFormat::kCDHW32},
    {Format::hwc, nv::TensorFormat::kHWC},       {Format::hwc8, nv::TensorFormat::kHWC8},
    {Format::hwc16, nv::TensorFormat::kHWC16},   {Format::dhwc, nv::TensorFormat::kDHWC},
    {Format::dhwc8, nv::TensorFormat::kDHWC8},
};

inline constexpr std::pair<FieldType, nv::PluginFieldType> kFieldTypes[] = {
    {FieldType::character, nv::PluginFieldType::kCHAR},
    {FieldType::float16, nv::PluginFieldType::kFLOAT16},
    {FieldType::float32, nv::PluginFieldType::kFLOAT32},
    {FieldType::float64, nv::PluginFieldType::kFLOAT64},
    {FieldType::int8, nv::PluginFieldType::kINT8},
    {FieldType::int16, nv::PluginFieldType::kINT16},
    {FieldType::int32, nv::PluginFieldType::kINT32},
#if NV_TENSORRT_MAJOR >= 10
    {FieldType::bfloat16, nv::PluginFieldType::kBF16},
    {FieldType::int64, nv::PluginFieldType::kINT64},
#endif
};

inline constexpr std::pair<DimOp, nv::DimensionOperation> kOperations[] = {
    {DimOp::sum, nv::DimensionOperation::kSUM},
    {DimOp::difference, nv::DimensionOperation::kSUB},
    {DimOp::product, nv::DimensionOperation::kPROD},
    {DimOp::floor_div, nv::DimensionOperation::kFLOOR_DIV},
    {DimOp::ceil_div, nv::DimensionOperation::kCEIL_DIV},
    {DimOp::min, nv::DimensionOperation::kMIN},
    {DimOp::max, nv::DimensionOperation::kMAX},
    {DimOp::equal, nv::DimensionOperation::kEQUAL},
    {DimOp::less, nv::DimensionOperation::kLESS},
};

template <typename Ours, typename Theirs, std::size_t Size>
std::optional<Ours> ours(const std::pair<Ours, Theirs> (&table)[Size], Theirs value) {
  for (const auto& row : table) {
    if (row.second == value) return row.first;
  }
  return std::nullopt;
}

template <typename Ours, typename Theirs, std::size_t Size>
std::optional<Theirs> theirs(const std::pair<Ours, Theirs> (&table)[Size], Ours value) {
  for (const auto& row : table) {
    if (row.first == value) return row.second;
  }
  return std::nullopt;
}

template <typename T>
std::span<T> span_of(T* items, std::int32_t count) {
  return {items, static_cast<std::size_t>(std::max(count, 0))};
}

using NvExtent = std::remove_extent_t<decltype(nv::Dims::d)>;

inline NvExtent to_extent(std::int64_t extent) {
  if (!std::in_range<NvExtent>(extent))
    refuse("{} is too large for the shapes of TensorRT {}", extent, NV_TENSORRT_MAJOR);
  return static_cast<NvExtent>(extent);
}

inline std::int32_t to_rank(std::size_t rank) {
  if (rank > nv::Dims::MAX_DIMS) refuse("TensorRT has no tensors of rank {}", rank);
  return static_cast<std::int32_t>(rank);
}

inline nv::DataType to_data_type(DType dtype) {
  if (const auto type = theirs(kDataTypes, dtype)) return *type;
  fail(ErrorKind::unavailable, "TensorRT {} has no tensors of {}", NV_TENSORRT_MAJOR,
       to_string(dtype));
}

inline DType dtype_from(nv::DataType type, std::string_view role, std::size_t position) {
  if (const auto dtype = ours(kDataTypes, type)) return *dtype;
  refuse("{} {} has TensorRT's DataType {}, which opwright lacks", role, position,
         static_cast<int>(type));
}

/// Nothing if we lack its type or its format.
inline std::optional<Port> port_from(const nv::PluginTensorDesc& desc) {
  const std::optional<DType> dtype = ours(kDataTypes, desc.type);
  const std::optional<Format> format = ours(kFormats, desc.format);
  if (!dtype || !format) return std::nullopt;
  Port port{*dtype, *format, {}, dtype == DType::int8 && desc.scale > 0 ? desc.scale : 1};
  for (const NvExtent extent : span_of(desc.dims.d, desc.dims.nbDims)) port.shape.push_back(extent);
  return port;
}

inline std::vector<FieldView> fields_from(const nv::PluginFieldCollection* collection) {
  std::vector<FieldView> fields;
  for (std::int32_t i = 0; collection != nullptr && i < collection->nbFields; ++i) {
    const nv::PluginField& field = collection->fields[i];
    fields.push_back({field.name != nullptr ? field.name : "",
                      ours(kFieldTypes, field.type).value_or(FieldType::unknown), field.data,
                      field.length});
  }
  return fields;
}

/// Borrows the names, which must be terminated, and the data.
class FieldCollection {
 public:
  void add(const FieldView& field) {
    fields_.emplace_back(field.name.data(), field.data,
                         theirs(kFieldTypes, field.type).value_or(nv::PluginFieldType::kUNKNOWN),
                         field.length);
  }

  const nv::PluginFieldCollection* get() {
    collection_ = {static_cast<std::int32_t>(fields_.size()), fields_.data()};
    return &collection_;
  }

 private:
  std::vector<nv::PluginField> fields_;
  nv::PluginFieldCollection collection_{};
};

}  // namespace this_sdk
}  // namespace opwright::tensorrt
