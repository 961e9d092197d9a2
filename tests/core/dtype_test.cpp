#include "opwright/dtype.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "opwright/error.hpp"

namespace opwright {
namespace {

template <typename T>
class SixteenBitFloat : public testing::Test {};
using SixteenBitTypes = testing::Types<Half, BFloat16>;
TYPED_TEST_SUITE(SixteenBitFloat, SixteenBitTypes);

template <typename T>
double value_of(int bits) {
  T value;
  value.bits = static_cast<std::uint16_t>(bits);
  return static_cast<double>(value);
}

TYPED_TEST(SixteenBitFloat, RoundsOnceToNearestEven) {
  for (int bits = 0; std::isfinite(value_of<TypeParam>(bits + 1)); ++bits) {
    const double low = value_of<TypeParam>(bits);
    const double high = value_of<TypeParam>(bits + 1);
    const double middle = (low + high) / 2;
    ASSERT_EQ(TypeParam(low).bits, bits);
    ASSERT_EQ(TypeParam(std::nextafter(middle, low)).bits, bits);
    ASSERT_EQ(TypeParam(middle).bits, bits + bits % 2);
    ASSERT_EQ(TypeParam(std::nextafter(middle, high)).bits, bits + 1);
  }
}

TYPED_TEST(SixteenBitFloat, KeepsNanAndOverflowsToInfinity) {
  EXPECT_TRUE(std::isnan(static_cast<double>(TypeParam(std::nan("")))));
  EXPECT_EQ(static_cast<double>(TypeParam(-1e300)), -std::numeric_limits<double>::infinity());
}

TEST(DType, NamesReadBack) {
  EXPECT_EQ(parse_dtype("bfloat16"), DType::bfloat16);
  EXPECT_EQ(parse_dtype(to_string(DType::boolean)), DType::boolean);
  EXPECT_EQ(parse_dtype("half"), std::nullopt);
}

TEST(DType, DispatchRefusesAnUnlistedType) {
  EXPECT_THROW(dispatch_float(DType::int32, [](auto) {}), Error);
}

}  // namespace
}  // namespace opwright
