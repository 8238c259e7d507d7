// Linked statically: operators work before main starts, and after it ends.
#include <algorithm>
#include <cstdlib>
#include <vector>

#include <kernelry/kernelry.hpp>

namespace kr = kernelry;

struct Global {
  ~Global() {
    // These take up what the thread's own variables have freed, so a kernel that still used that would show.
    std::vector<std::vector<char>> blocks(100'000);
    for (std::size_t i = 0; i < blocks.size(); ++i) blocks[i].assign(i < 1024 ? 24 + i / 16 * 16 : 24, 7);
    if (kr::sum(kr::softmax(kr::neg(ones))).item<float>() != 1) std::_Exit(1);
    for (const std::vector<char>& block : blocks) {
      if (std::ranges::count(block, 7) != std::ssize(block)) std::_Exit(2);
    }
  }

  kr::Tensor ones = kr::full({.shape = 4, .value = 1, .device = kr::Device::cpu()});
} global;

int main() { return kr::sum(global.ones).item<float>() == 4 ? 0 : 1; }
