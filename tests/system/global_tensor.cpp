// Linked statically: operators work before main starts, and after it ends.
#include <cstdlib>

#include <kernelry/kernelry.hpp>

namespace kr = kernelry;

struct Global {
  ~Global() {
    if (kr::sum(kr::softmax(kr::neg(ones))).item<float>() != 1) std::_Exit(1);
  }

  kr::Tensor ones = kr::full({.shape = 4, .value = 1, .device = kr::Device::cpu()});
} global;

int main() { return kr::sum(global.ones).item<float>() == 4 ? 0 : 1; }
