#include "opwright/tensor.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "opwright/error.hpp"
#include "opwright/sdk/elements.hpp"

namespace opwright {
namespace {

TEST(Dims, HoldsAnyRank) {
  Dims dims;
  for (int extent = 1; extent <= 12; ++extent) dims.push_back(extent);
  EXPECT_EQ(to_string(dims), "1x2x3x4x5x6x7x8x9x10x11x12");
  EXPECT_EQ(product(dims), 479001600);
}

TEST(Dims, ProductRefusesOverflowButNotAnEmptyShape) {
  EXPECT_THROW(product(Dims{1LL << 40, 1LL << 40}), Error);
  EXPECT_EQ(product(Dims{1LL << 40, 1LL << 40, 0}), 0);
}

TEST(TensorDesc, ChannelsLastMayBePadded) {
  const Dims shape{2, 3, 4, 5};
  EXPECT_EQ(channels_last_strides(shape), (Dims{60, 1, 15, 3}));
  const TensorDesc padded(DType::float16, shape, channels_last_strides(shape, 1, 8));
  EXPECT_EQ(padded.strides, (Dims{160, 1, 40, 8}));
  EXPECT_EQ(padded.offset_of(21), 9);
  EXPECT_EQ(padded.storage_bytes(), 2 * (39 * 8 + 3));
}

TEST(TensorDesc, AnAxisOfOneHasAnyStride) {
  EXPECT_TRUE(TensorDesc(DType::float32, {2, 1, 3}, {3, 99, 1}).is_linear());
  EXPECT_FALSE(TensorDesc(DType::float32, {2, 1, 3}, {1, 1, 2}).is_linear());
}

TEST(Tensor, CopyOwnsItsMemory) {
  const int values[] = {1, 2, 3};
  const Tensor copy = copy_to(Device::cpu(), TensorView(values, {3}));
  EXPECT_NE(copy.data, values);
  EXPECT_EQ(copy.as<int>()[2], 3);
}

TEST(Elements, AFloatThatNoIntegerHoldsGivesTheNearest) {
  const double values[] = {NAN, 1e300, -HUGE_VAL};
  const Tensor integers = convert_elements(TensorView(values, {3}), DType::int64);
  EXPECT_EQ(std::vector(integers.as<std::int64_t>(), integers.as<std::int64_t>() + 3),
            (std::vector<std::int64_t>{0, INT64_MAX, INT64_MIN}));
}

}  // namespace
}  // namespace opwright
