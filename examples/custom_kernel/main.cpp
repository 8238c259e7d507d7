// Runs saxpy.kr, which the build embeds and registers, on the best device. KERNELRY_DEVICE names another.
#include <iostream>
#include <vector>

#include <kernelry/kernelry.hpp>

namespace kr = kernelry;

int main() try {  // NOLINT(bugprone-exception-escape): dtype_of throws only while compiling
  const kr::Device device = kr::Device::best();
  const kr::Tensor x = kr::Tensor::from(std::vector<float>{1, 2, 3, 4}, device);
  const kr::Tensor y = kr::Tensor::from(std::vector<float>{10, 20, 30, 40}, device);

  const kr::Kernel saxpy = kr::get_kernel({"mylib", "saxpy", kr::DType::f32}, device);
  saxpy.launch(kr::Items{x.numel()}, x, y, 2.0F, x.numel());

  std::cout << "2 x + y on " << to_string(device) << ':';
  for (const float value : y.to_vector<float>()) std::cout << ' ' << value;
  std::cout << '\n';
} catch (const kr::Error& error) {
  std::cerr << "custom_kernel: " << to_string(error.code()) << ": " << error.what() << '\n';
  return 1;
} catch (const std::exception& error) {
  std::cerr << "custom_kernel: " << error.what() << '\n';
  return 1;
}
