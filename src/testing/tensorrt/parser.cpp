#include "testing/tensorrt/parser.hpp"

#include <algorithm>
#include <array>

#include "hosts/tensorrt/layer/port.hpp"
#include "spec/node_names.hpp"

namespace opwright::tensorrt {
namespace {

// NVIDIA's plugins for which the parser casts int64 inputs to int32.
constexpr std::array kTakeOnlyInt32 = {"CustomEmbLayerNormPluginDynamic",
                                       "CustomQKVToContextPluginDynamic",
                                       "EfficientNMS_Explicit_TF_TRT",
                                       "EfficientNMS_Implicit_TF_TRT",
                                       "EfficientNMS_ONNX_TRT",
                                       "EfficientNMS_TRT",
                                       "MultiscaleDeformableAttnPlugin_TRT",
                                       "PillarScatterPlugin",
                                       "ROIAlign_TRT",
                                       "VoxelGeneratorPlugin"};

}  // namespace

// A node may ask for a plugin in the place of the parser's importer from 10.15. That cannot be
// relied on under 10, since one library serves its earlier releases too.
Route Parser::route(std::string_view name, bool names_namespace, bool is_function) const {
  const bool overrides = names_namespace && major_ > 10;
  if (is_known_to_parser(name)) return overrides ? Route::plugin_if_loaded : Route::own_importer;
  return is_function && !overrides && major_ >= 10 ? Route::model_function : Route::plugin;
}

bool Parser::has_type(DType dtype) const {
  if (dtype == DType::int64 || dtype == DType::bfloat16 || dtype == DType::float8_e4m3fn)
    return major_ >= 10;
  return std::ranges::count(kTensorTypes, dtype) > 0;
}

DType Parser::input_type(std::string_view name, DType dtype) const {
  if (dtype == DType::float64) return DType::float32;
  const bool narrows = !has_type(DType::int64) || std::ranges::count(kTakeOnlyInt32, name) > 0;
  return dtype == DType::int64 && narrows ? DType::int32 : dtype;
}

ParsedFields parse_fields(const std::vector<FieldInfo>& advertised, const Attributes& attributes,
                          const std::map<std::string, DType>& tensor_types) {
  using Kind = Distortion::Kind;
  ParsedFields parsed;
  for (const auto& [name, value] : attributes) {
    if (find_named(advertised, name) == nullptr)
      parsed.distortions.push_back({name, Kind::dropped});
  }
  for (const FieldInfo& wanted : advertised) {
    const auto given = attributes.find(wanted.name);
    if (given == attributes.end()) continue;
    const auto tensor = tensor_types.find(wanted.name);
    const DType dtype = tensor != tensor_types.end() ? tensor->second : DType::int32;
    Field field = make_field(wanted.name, given->second, field_type_for(dtype));
    if (std::holds_alternative<std::string>(given->second.value())) field.bytes += '\0';
    if (dtype == DType::int64 || dtype >= DType::uint8) {  // The unsigned types, bool and float8.
      parsed.distortions.push_back({wanted.name, Kind::mistyped});
    } else if (field.type == FieldType::int64) {
      parsed.distortions.push_back({wanted.name, Kind::narrowed});
    } else {
      parsed.fields.push_back(std::move(field));
    }
  }
  return parsed;
}

}  // namespace opwright::tensorrt
