#include "image.hpp"

#include <algorithm>
#include <array>
#include <memory>

#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#include <stb_image.h>

namespace {

constexpr std::int64_t side = 224;
/// Of the picture's shorter side, as when the weights were evaluated.
constexpr double kept_share = 0.95;

/// u8 [3, height, width], on the CPU.
kr::Tensor decode(const std::filesystem::path& path) {
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load(path.c_str(), &width, &height, nullptr, 3), stbi_image_free);
  if (!pixels) {
    const char* cause = stbi_failure_reason();
    throw kr::Error(kr::ErrorCode::bad_file,
                    path.string() + ": cannot be read as a JPEG or PNG: " + (cause ? cause : "damaged"));
  }
  return kr::Tensor::from_host(pixels.get(), {height, width, 3}, kr::DType::u8, kr::Device::cpu())
      .permute({2, 0, 1});
}

}  // namespace

kr::Tensor load_image(const std::filesystem::path& path, kr::Device device) {
  const kr::Tensor whole = decode(path);
  const auto kept = std::max<std::int64_t>(std::min(whole.size(1), whole.size(2)) * kept_share, 1);
  const kr::Tensor middle = kr::crop(
      whole,
      {.top = (whole.size(1) - kept) / 2, .left = (whole.size(2) - kept) / 2, .height = kept, .width = kept});

  kr::Tensor x = kr::cast(middle.to(device), {.dtype = kr::DType::f32});
  // Interpolation alone would skip most pixels of a large picture.
  if (kept >= 2 * side) x = kr::avg_pool2d(x, {.kernel_size = kept / side});
  x = kr::upsample_bilinear2d(x, {.size = side});

  // ImageNet's red, green and blue have these means and standard deviations.
  const kr::Tensor mean = kr::Tensor::from(std::array{123.675F, 116.28F, 103.53F}, {1, 3, 1, 1}, device);
  const kr::Tensor deviation = kr::Tensor::from(std::array{58.395F, 57.12F, 57.375F}, {1, 3, 1, 1}, device);
  return kr::div(kr::sub(x, mean), deviation);
}
