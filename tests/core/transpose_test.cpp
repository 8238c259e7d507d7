#include "core/transpose.hpp"

#include <numeric>
#include <vector>

#include <gtest/gtest.h>

namespace kernelry {
namespace {

TEST(TransposeWords, TakesAnySizeAndLeavesThePaddingAlone) {
  for (const int rows : {0, 1, 3, 4, 7, 8, 15, 16, 17, 50}) {
    for (const int columns : {1, 4, 5, 9, 16, 33}) {
      std::vector<int> from(rows * (columns + 1));
      std::iota(from.begin(), from.end(), 0);
      std::vector<int> to(columns * (rows + 2), -1);
      std::vector<int> expected = to;
      for (int i = 0; i < rows * columns; ++i)
        expected[i % columns * (rows + 2) + i / columns] = from[i / columns * (columns + 1) + i % columns];
      transpose_words(to.data(), rows + 2, from.data(), columns + 1, rows, columns);
      ASSERT_EQ(to, expected) << rows << " by " << columns;
    }
  }
}

}  // namespace
}  // namespace kernelry
