// commands_test.py reads and writes these files with NumPy itself.

#include "formats/npy.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <cstring>

#include "opwright/error.hpp"
#include "testing/compare.hpp"
#include "testing/data.hpp"

namespace opwright {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

std::string file_of(const std::string& header, std::string_view data) {
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header +
         std::string(data);
}

RC_GTEST_PROP(Npy, AnyTensorReadsBackTheSame, ()) {
  Dims shape;
  for (int rank = *rc::gen::inRange(0, 5); rank > 0; --rank)
    shape.push_back(*rc::gen::inRange(0, 6));
  const auto dtype = static_cast<DType>(*rc::gen::resize(100, rc::gen::inRange(0, 10)));
  const Tensor tensor =
      uniform_tensor({dtype, shape, channels_last_strides(shape, 1, 4)}, Random(1));
  const Tensor read = parse_npy(format_npy(tensor), "f");
  RC_ASSERT(read.dtype == dtype);
  RC_ASSERT(compare(read, tensor, {}).empty());
}

TEST(Npy, TwoRawBytesAreBFloat16) {
  for (const std::string order : {"<", "|"}) {
    const Tensor read = parse_npy(
        file_of("{'descr': '" + order + "V2', 'fortran_order': False, 'shape': ()}", "\xC0\x3F"),
        "f");
    ASSERT_EQ(to_string(read), "scalar:bfloat16");
    EXPECT_EQ(static_cast<double>(*read.as<BFloat16>()), 1.5);
  }
}

TEST(Npy, EveryTruncationIsRefused) {
  const std::string whole = format_npy(uniform_tensor({DType::float32, {2, 3}}, Random(1)));
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(parse_npy(whole.substr(0, size), "f"), Error) << size;
  }
}

TEST(Npy, AWrongHeaderIsRefusedWithTheCause) {
  const std::pair<const char*, const char*> slips[] = {
      {"{'descr': '|O', 'fortran_order': False, 'shape': (1,)}", "element type '|O'"},
      {"{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (1,)}", "records"},
      {"{'descr': '<f4', 'fortran_order': False, 'shape': (-1,)}", "'-1' in its shape"},
      {"{'descr': '<f4', 'fortran_order': False, 'shape': (4000000000,)}", "but it has 4"},
      {"{'descr': '<f4', 'fortran_order': False, 'shape': (4000000000000,)}", "the limit"},
      {"{'descr': '<f2', 'fortran_order': False, 'shape': (1,)}", "but it has more"},
      {"{'descr': '<f4', 'shape': (1,)}", "no 'fortran_order'"},
  };
  for (const auto& slip : slips) {
    EXPECT_THAT([&] { parse_npy(file_of(slip.first, "1234"), "f"); },
                ThrowsMessage<Error>(HasSubstr(slip.second)));
  }
}

}  // namespace
}  // namespace opwright
