#include "hosts/tensorrt/layer/serialization.hpp"
#include "opwright/tensorrt.hpp"
#include "tensorrt/sample_operators.hpp"

namespace opwright::tensorrt {
namespace {

std::vector<Plugin> list() { return {sample_operators().begin(), sample_operators().end()}; }

const Exports kExports(list);

}  // namespace

// The adapter loses no field, so the linker puts a `serialize` that does in front of its own.
std::string serialize_all(const std::vector<Field>& fields) asm("__real_" SERIALIZE);
std::string serialize_most(const std::vector<Field>& fields) asm("__wrap_" SERIALIZE);

std::string serialize_most(const std::vector<Field>& fields) {
  std::vector<Field> kept = fields;
  std::erase_if(kept, [](const Field& field) { return field.bytes == "forgotten"; });
  return serialize_all(kept);
}

}  // namespace opwright::tensorrt
