#include "formats/spec_file.hpp"
#include "fuzz/target.hpp"
#include "hosts/tensorrt/layer/settings.hpp"

namespace opwright {
namespace {

constexpr const char* kSpec = R"(
name: Sample
inputs: {x: {}, z: {optional: true}}
outputs: {y: {like: x, in_place: x}, s: {like: x, optional: true}}
attributes:
  n: {type: int32, min: 0, default: 1}
  f: {type: float16, default: 1}
  t: {type: string, default: a}
  p: {type: int64, shape: [_], optional: true}
  w: {type: float32, shape: [K, M], optional: true}
)";

}  // namespace

void fuzz(std::string_view input) {
  static const OpSpec spec = read_specs("sample.yaml", kSpec).specs.at(0);
  const auto reload = [](std::string_view bytes) {
    return tensorrt::save_settings(spec, tensorrt::load_settings(spec, bytes));
  };
  const std::string saved = reload(input);
  bool is_same = false;
  succeeds([&] { is_same = reload(saved) == saved; });
  require(is_same, "saved settings load the same");
}

}  // namespace opwright
