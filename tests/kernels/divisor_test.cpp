#include "opwright/sdk/cuda/divisor.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <limits>

namespace opwright {
namespace {

// Of every magnitude, and often beside a power of two.
template <typename Int>
Int any_count() {
  const Int most =
      std::numeric_limits<Int>::max() >> *rc::gen::inRange(0, int{sizeof(Int)} * 8 - 1);
  const Int any = *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<Int>(0, most)) + 1;
  return *rc::gen::element(any, most, most / 2 + 1, most / 2 + (most > 1 ? 2 : 1));
}

template <typename Int>
void divides() {
  const Int divisor = any_count<Int>();
  const Int near = any_count<Int>();
  const Int multiple = near / divisor * divisor;
  for (const Int dividend : {near, multiple, std::max<Int>(multiple - 1, 0)}) {
    const auto result = gpu::Divisor<Int>(divisor).divide(dividend);
    RC_ASSERT(result.quotient == dividend / divisor);
    RC_ASSERT(result.remainder == dividend % divisor);
  }
}

RC_GTEST_PROP(Divisor, AgreesWithDivisionIn32Bits, ()) { divides<std::int32_t>(); }
RC_GTEST_PROP(Divisor, AgreesWithDivisionIn64Bits, ()) { divides<std::int64_t>(); }

}  // namespace
}  // namespace opwright
