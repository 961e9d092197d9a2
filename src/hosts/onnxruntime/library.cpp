// The entry point of libopwright_onnxruntime.so.

#include "hosts/onnxruntime/adapter.hpp"

namespace opwright::onnxruntime {
namespace {

// Once a library adds to com.microsoft, the runtime cannot load a model that lacks that import and
// that it fuses to its own operators there. So a session has to ask for that domain.
Domains own_domains() {
  return {{kOwnDomain, {builtin_operators()}},
          {"com.microsoft",
           {.operators = {find_operator("GroupNorm"), find_operator("SkipGroupNorm")},
            .enabled_by = "opwright.microsoft_domain"}}};
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the runtime looks for this name.
extern "C" [[gnu::visibility("default")]] OrtStatus* RegisterCustomOps(OrtSessionOptions* options,
                                                                       const OrtApiBase* runtime) {
  return register_domains(options, runtime, own_domains);
}

}  // namespace opwright::onnxruntime
