#include <kernelry/extend/cpu/streaming.hpp>

#include <numeric>

#include <gtest/gtest.h>

namespace kernelry {
namespace {

TEST(Streaming, CopiesExactlyItsBytesAtAnyAlignment) {
  std::vector<std::uint8_t> from(200);
  std::iota(from.begin(), from.end(), 1);
  for (std::size_t offset = 0; offset <= cache_line; ++offset) {
    for (const std::size_t size : {0, 1, 63, 64, 65, 128, 200}) {
      std::vector<std::uint8_t> to(300);
      std::vector<std::uint8_t> expected(300);
      stream_bytes(&to[offset], from.data(), size);
      finish_streaming();
      std::copy_n(from.begin(), size, &expected[offset]);
      ASSERT_EQ(to, expected) << size << " bytes at " << offset;
    }
  }
}

}  // namespace
}  // namespace kernelry
