#include "hosts/torch/register.hpp"

#include <array>
#include <cstdio>
#include <utility>

#include "core/fail.hpp"
#include "core/status.hpp"
#include "hosts/torch/boxed_call.hpp"

namespace opwright::torch {
namespace {

constexpr std::size_t kMostOperators = 256;
constexpr std::array kOverloads = {Overload::plain, Overload::instance};
constexpr std::size_t kSlots = kMostOperators * kOverloads.size();

// A boxed kernel is given no context pointer, so each has its own function, which knows its slot.
// They are never freed, since another thread may be in a call while the process exits.
std::array<BoxedOperator*, kSlots> slots;

template <std::size_t... kSlot>
constexpr std::array<BoxedKernel, kSlots> kernels_of(std::index_sequence<kSlot...> /*slots*/) {
  return {[](Boxed* stack, std::uint64_t /*arguments*/, std::uint64_t /*results*/) {
    (*slots[kSlot])(stack);
  }...};
}

constexpr std::array kKernels = kernels_of(std::make_index_sequence<kSlots>());

// The handles are never deleted either, which would take the operators away.
void define(const Library& library) {
  if (library.operators.size() > kMostOperators)
    refuse("'{}' has more than {} operators", library.name, kMostOperators);
  // PyTorch keeps this pointer, and names it in its messages.
  constexpr const char* kSource = "opwright";
  LibraryHandle schemas = nullptr;
  LibraryHandle cpu = nullptr;
  LibraryHandle cuda = nullptr;
  abi().open_fragment(library.name.c_str(), kSource, 0, &schemas);
  abi().open_kernels(library.name.c_str(), "CPU", kSource, 0, &cpu);
  abi().open_kernels(library.name.c_str(), "CUDA", kSource, 0, &cuda);
  std::size_t slot = 0;
  for (const Operator& op : library.operators) {
    for (const Overload overload : kOverloads) {
      const BoxedOperator& boxed = *(slots[slot] = new BoxedOperator(op, overload));
      abi().define(schemas, boxed.schema().c_str());
      for (LibraryHandle backend : {cpu, cuda})
        abi().implement(backend, boxed.name().c_str(), kKernels[slot], kAbiVersion);
      ++slot;
    }
  }
}

}  // namespace

Registration::Registration(Library (*make_library)()) noexcept
    : failed_(catching(&error_, [&] { define(make_library()); }) != OPWRIGHT_OK) {
  if (failed_) std::fprintf(stderr, "opwright: cannot register with PyTorch: %s\n", error_.message);
}

}  // namespace opwright::torch
