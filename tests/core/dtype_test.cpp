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

// The values are those of the OCP 8-bit floating point specification.
TEST(Float8, HasTheStandardLimits) {
  EXPECT_EQ(static_cast<double>(Float8E4M3(1e9)), 448);
  EXPECT_EQ(static_cast<double>(Float8E5M2(-1e9)), -57344);
  EXPECT_EQ(Float8E4M3(0x1p-9).bits, 1);
  EXPECT_EQ(Float8E5M2(0x1p-16).bits, 1);
  EXPECT_EQ(Float8E4M3(-0.0).bits, 0x80);
  EXPECT_EQ(Float8E5M2(INFINITY).bits, 0x7c);
  EXPECT_EQ(static_cast<double>(Float8E4M3(INFINITY)), 448);  // It has no infinity.
  EXPECT_TRUE(std::isnan(static_cast<double>(Float8E5M2(NAN))));
}

TEST(Float8, RoundsTiesToEven) {
  const auto check = []<typename T>(T low, int largest) {
    for (int bits = 0; bits < largest; ++bits) {
      T high;
      low.bits = bits;
      high.bits = bits + 1;
      ASSERT_EQ(T(static_cast<double>(low)).bits, bits);
      ASSERT_EQ(T((static_cast<double>(low) + static_cast<double>(high)) / 2).bits,
                bits + bits % 2);
    }
  };
  check(Float8E4M3(), 0x7e);
  check(Float8E5M2(), 0x7b);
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

TYPED_TEST(SixteenBitFloat, RoundsAFloatToNearestEven) {
  for (int bits = 0; std::isfinite(value_of<TypeParam>(bits + 1)); ++bits) {
    const auto middle =
        static_cast<float>((value_of<TypeParam>(bits) + value_of<TypeParam>(bits + 1)) / 2);
    ASSERT_EQ(TypeParam(std::nextafter(middle, 0.0F)).bits, bits);
    ASSERT_EQ(TypeParam(-middle).bits, 0x8000 + bits + bits % 2);
    ASSERT_EQ(TypeParam(std::nextafter(middle, INFINITY)).bits, bits + 1);
  }
  EXPECT_TRUE(std::isnan(static_cast<float>(TypeParam(std::bit_cast<float>(0x7fffffff)))));
  EXPECT_TRUE(std::isnan(static_cast<float>(TypeParam(std::bit_cast<float>(0x7f800001)))));
}

TEST(Half, ConvertsInSoftwareAsTheProcessorDoes) {
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2")) GTEST_SKIP() << "this processor converts in software too";
#endif
  for (int bits = 0; bits <= 0xffff; ++bits) {
    const double want = value_of<Half>(bits);
    const double got = detail::half_value(bits);
    ASSERT_TRUE(std::isnan(want) ? std::isnan(got) : got == want) << bits;
    if (!std::isnan(want)) {
      ASSERT_EQ(std::signbit(got), std::signbit(want));
      ASSERT_EQ(detail::half_bits(want), bits);
    }
  }
  EXPECT_EQ(Half(65519.9).bits, Half(65519.9F).bits);
  EXPECT_EQ(Half(65520.0).bits, Half(65520.0F).bits);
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
