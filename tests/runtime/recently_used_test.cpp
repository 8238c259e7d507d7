#include <kernelry/extend/recently_used.hpp>

#include <gtest/gtest.h>

namespace kernelry {
namespace {

class Recent : public testing::Test {
protected:
  std::shared_ptr<int> get(int key) {
    return cache_.get(key, [&] { return made_.emplace_back(std::make_shared<int>(key)); });
  }
  /// The test holds none of them.
  std::shared_ptr<int> watch(int key) {
    std::shared_ptr<int> value = get(key);
    watched_.insert(watched_.end(), made_.begin(), made_.end());
    made_.clear();
    return value;
  }
  std::ptrdiff_t alive() const {
    return std::count_if(watched_.begin(), watched_.end(), [](const auto& each) { return !each.expired(); });
  }

  RecentlyUsed<int, int> cache_;
  std::vector<std::shared_ptr<int>> made_;
  std::vector<std::weak_ptr<int>> watched_;
};

TEST_F(Recent, KeepsWhatIsHeldOrHotAndFewOthers) {
  const std::shared_ptr<int> held = watch(-1);
  for (int key = 0; key < 5000; ++key) {
    ASSERT_EQ(*watch(key), key);
    watch(-2);
  }
  EXPECT_EQ(watch(-1), held);
  EXPECT_EQ(watched_.size(), 5002U);
  EXPECT_LE(alive(), 40);
}

TEST_F(Recent, ComesToFitAWorkingSet) {
  for (int key = 0; key < 10 * 300; ++key) watch(key % 300);
  EXPECT_LE(watched_.size(), 2 * 300U);
}

TEST_F(Recent, StaysBoundedUnderAnyWorkingSet) {
  for (int key = 0; key < 5 * 1500; ++key) watch(key % 1500);
  EXPECT_LE(alive(), 520);
}

}  // namespace
}  // namespace kernelry
