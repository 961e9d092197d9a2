// What the plugins of 0.1.0 stored in engines, through IPluginV2 and IPluginV3.

#include <gtest/gtest.h>

#include "core/files.hpp"
#include "hosts/tensorrt/layer/settings.hpp"
#include "opwright/operator.hpp"

namespace opwright::tensorrt {
namespace {

class ReleasedFields : public testing::TestWithParam<std::string> {
 protected:
  static Settings stored(const std::string& name) {
    const std::string file = "tests/released/0.1.0/tensorrt/" + name + "." + GetParam() + ".bin";
    return load_settings(find_operator(name).spec(), read_file(file, 1 << 10));
  }
};

TEST_P(ReleasedFields, GroupNorms) {
  EXPECT_EQ(
      stored("GroupNorm"),
      (Settings{
          .attributes = {{"groups", 2}, {"epsilon", 0.25}, {"activation", 1}, {"channels_last", 0}},
          .outputs = {0},
          .input_count = 3}));
  EXPECT_EQ(
      stored("SkipGroupNorm"),
      (Settings{
          .attributes = {{"groups", 4}, {"epsilon", 0.25}, {"activation", 0}, {"channels_last", 1}},
          .outputs = {0, 1},
          .input_count = 4}));
  EXPECT_EQ(
      stored("GroupNormalizationPlugin"),
      (Settings{
          .attributes = {{"num_groups", 3}, {"eps", 0.25}}, .outputs = {0}, .input_count = 3}));
}

TEST_P(ReleasedFields, CropAndResize) {
  EXPECT_EQ(stored("CropAndResizeDynamic"),
            (Settings{.attributes = {{"crop_height", 7}, {"crop_width", 5}},
                      .outputs = {0},
                      .input_count = 2}));
}

TEST_P(ReleasedFields, ScatterElements) {
  EXPECT_EQ(stored("ScatterElements"), (Settings{.attributes = {{"axis", -1},
                                                                {"reduction", "max"},
                                                                {"deterministic", 1},
                                                                {"broadcast_indices", 1}},
                                                 .outputs = {0},
                                                 .in_place = GetParam() == "v3",
                                                 .input_count = 3}));
}

INSTANTIATE_TEST_SUITE_P(, ReleasedFields, testing::Values("v2", "v3"));

}  // namespace
}  // namespace opwright::tensorrt
