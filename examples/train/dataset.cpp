#include "dataset.hpp"

#include "idx.hpp"

namespace {

std::filesystem::path find_file(const std::filesystem::path& folder, const std::string& name) {
  for (const std::filesystem::path& path : {folder / name, folder / (name + ".gz")}) {
    if (std::error_code ignored; is_regular_file(path, ignored)) return path;
  }
  refuse(folder / name, "not found. Install dataset-fashion-mnist, or name the data's folder with --data");
}

}  // namespace

Dataset load_dataset(const std::filesystem::path& folder, const std::string& part, kr::Device device) {
  const kr::Tensor pixels = load_idx(find_file(folder, part + "-images-idx3-ubyte"));
  const kr::Tensor labels = load_idx(find_file(folder, part + "-labels-idx1-ubyte"));
  if (pixels.rank() != 3 || labels.shape() != kr::Shape{pixels.size(0)}) {
    refuse(folder,
           "images " + to_string(pixels.shape()) + " do not go with labels " + to_string(labels.shape()));
  }

  // Fashion-MNIST's pixels have this mean and standard deviation.
  const kr::Tensor images = kr::cast(pixels.to(device), {.dtype = kr::DType::f32});
  kr::sub_scalar(images, {.value = 72.9, .out = images});
  kr::div_scalar(images, {.value = 90.0, .out = images});
  return {images.reshape({-1, 1, images.size(1), images.size(2)}),
          kr::cast(labels.to(device), {.dtype = kr::DType::i64})};
}
