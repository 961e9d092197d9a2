// The entry point of libopwright_onnxruntime.so.

#include "hosts/onnxruntime/adapter.hpp"

namespace opwright::onnxruntime {
namespace {

Domains own_domains() {
  return {{kOwnDomain, builtin_operators()},
          {"com.microsoft", {find_operator("GroupNorm"), find_operator("SkipGroupNorm")}}};
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the runtime looks for this name.
extern "C" [[gnu::visibility("default")]] OrtStatus* RegisterCustomOps(OrtSessionOptions* options,
                                                                       const OrtApiBase* runtime) {
  return register_domains(options, runtime, own_domains);
}

}  // namespace opwright::onnxruntime
