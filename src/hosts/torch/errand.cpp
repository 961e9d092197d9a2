#include "hosts/torch/errand.hpp"

#include <array>
#include <exception>
#include <utility>

#include "core/fail.hpp"
#include "hosts/torch/stable_abi.hpp"

namespace opwright::torch {
namespace {

constexpr const char* kOverload = "errand";
// The keys that a thread can switch on for every call, whatever its arguments.
constexpr std::array kWatchers = {
    "PythonDispatcher",  "PreDispatch", "FuncTorchDynamicLayerFrontMode",
    "PythonTLSSnapshot", "VmapMode",    "Tracer",
    "Functionalize",     "Python"};

struct Pending {
  const std::function<void()>& work;
  bool has_run = false;
  std::exception_ptr failure;
};

thread_local Pending* pending = nullptr;

// The C interface would keep nothing of an exception but that there was one.
void run_pending(Boxed* /*stack*/, std::uint64_t /*arguments*/, std::uint64_t /*results*/) {
  Pending* const taken = std::exchange(pending, nullptr);
  if (taken == nullptr) refuse("this overload is opwright's own; the operator needs arguments");
  taken->has_run = true;
  try {
    taken->work();
  } catch (...) {
    taken->failure = std::current_exception();
  }
}

void decline(Boxed* /*stack*/, std::uint64_t /*arguments*/, std::uint64_t /*results*/) {}

}  // namespace

// The handles are never deleted, which would take the overload away.
Errand::Errand(const std::string& name_space, const std::string& name)
    : qualified_name_(name_space + "::" + name) {
  // PyTorch keeps this pointer, and names it in its messages.
  constexpr const char* kSource = "opwright";
  const std::string overload = name + "." + kOverload;
  LibraryHandle library = nullptr;
  abi().open_fragment(name_space.c_str(), kSource, 0, &library);
  abi().define(library, (overload + "() -> ()").c_str());
  const auto implement = [&](const char* key, BoxedKernel kernel) {
    abi().open_kernels(name_space.c_str(), key, kSource, 0, &library);
    abi().implement(library, overload.c_str(), kernel, kAbiVersion);
  };
  implement("CompositeExplicitAutograd", run_pending);
  for (const char* key : kWatchers) implement(key, decline);
}

bool Errand::run(const std::function<void()>& work) const {
  static const Function<const char*, const char*, Boxed*, std::uint64_t> kCall(
      "torch_call_dispatcher");
  Pending errand{work};
  pending = &errand;
  kCall.unchecked(qualified_name_.c_str(), kOverload, nullptr, kAbiVersion);
  pending = nullptr;
  if (errand.failure) std::rethrow_exception(errand.failure);
  return errand.has_run;
}

}  // namespace opwright::torch
