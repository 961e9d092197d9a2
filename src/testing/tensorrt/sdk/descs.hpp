// What the builder and the runtime tell a plugin of its tensors.
#pragma once

#include "hosts/tensorrt/sdk/types.hpp"
#include "testing/tensorrt/loaded.hpp"

namespace opwright::tensorrt {
inline namespace this_sdk {

template <typename Desc>
struct Descs {
  const Desc* inputs() const { return all.data(); }
  const Desc* outputs() const { return all.data() + input_count; }
  std::int32_t output_count() const { return static_cast<std::int32_t>(all.size()) - input_count; }

  std::int32_t input_count = 0;
  std::vector<Desc> all;
};

inline nv::Dims to_dims(const Dims& shape) {
  nv::Dims dims{to_rank(shape.size()), {}};
  std::ranges::transform(shape, dims.d, to_extent);
  return dims;
}

inline Descs<nv::PluginTensorDesc> descs_of(const Wiring& wiring) {
  Descs<nv::PluginTensorDesc> descs{static_cast<std::int32_t>(wiring.input_count)};
  for (const Port& port : wiring.ports) {
    descs.all.push_back({to_dims(port.shape), to_data_type(port.dtype),
                         theirs(kFormats, port.format).value_or(nv::TensorFormat::kLINEAR),
                         port.dtype == DType::int8 ? port.scale : -1});
  }
  for (const SizedAxis& sized : wiring.sized_axes)
    descs.all[wiring.input_count + sized.output].dims.d[sized.axis] = -1;
  return descs;
}

inline Descs<nv::DynamicPluginTensorDesc> descs_of(const Profile& profile) {
  const auto declared = descs_of(profile.declared());
  Descs<nv::DynamicPluginTensorDesc> descs{declared.input_count};
  for (std::size_t i = 0; i < declared.all.size(); ++i) {
    descs.all.push_back({declared.all[i], to_dims(profile.usual.ports[i].shape),
                         to_dims(profile.largest.ports[i].shape)});
#if OPWRIGHT_HAS_PLUGIN_V3
    descs.all.back().opt = descs.all.back().min;
#endif
  }
  return descs;
}

/// Whether this TensorRT has the type of the tensor that a plugin is to be asked about.
inline bool can_offer(const Profile& profile, std::size_t position) {
  return theirs(kDataTypes, profile.usual.ports[position].dtype).has_value();
}

inline std::vector<nv::DataType> to_data_types(const std::vector<DType>& dtypes) {
  std::vector<nv::DataType> types(dtypes.size());
  std::ranges::transform(dtypes, types.begin(), to_data_type);
  return types;
}

inline std::string text_of(const char* text) { return text != nullptr ? text : ""; }

inline void require_success(std::int32_t status, const char* call) {
  if (status != 0) refuse_as_logged(fmt::format("{} returned {}", call, status));
}

template <typename T>
T& require_object(T* object, const char* call) {
  if (object == nullptr) refuse_as_logged(fmt::format("{} returned null", call));
  return *object;
}

}  // namespace this_sdk
}  // namespace opwright::tensorrt
