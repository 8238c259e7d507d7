#include "dataset.hpp"

#include <algorithm>
#include <memory>
#include <vector>

#include <zlib.h>

namespace {

[[noreturn]] void refuse(const std::filesystem::path& path, const std::string& cause) {
  throw kr::Error(kr::ErrorCode::bad_file, path.string() + ": " + cause);
}

std::filesystem::path find_file(const std::filesystem::path& folder, const std::string& name) {
  for (const std::filesystem::path& path : {folder / name, folder / (name + ".gz")}) {
    if (std::error_code ignored; is_regular_file(path, ignored)) return path;
  }
  refuse(folder / name, "not found. Install dataset-fashion-mnist, or name the data's folder with --data");
}

}  // namespace

kr::Tensor load_idx(const std::filesystem::path& path) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) refuse(path, "cannot be read");
  // Memory grows with the bytes that arrive, whatever size the header claims.
  const auto read = [&](std::int64_t count) {
    std::vector<std::uint8_t> bytes;
    while (std::ssize(bytes) < count) {
      const auto more = static_cast<int>(std::min<std::int64_t>(count - std::ssize(bytes), 1 << 20));
      bytes.resize(bytes.size() + more);
      if (gzread(file.get(), &bytes[bytes.size() - more], more) != more)
        refuse(path, "is cut short or damaged");
    }
    return bytes;
  };

  const std::vector<std::uint8_t> magic = read(4);
  if (magic[0] != 0 || magic[1] != 0 || magic[2] != 8 || magic[3] > kr::max_rank) {
    refuse(path, "is not an IDX file of bytes");
  }
  kr::Shape shape;
  std::int64_t count = 1;
  for (int d = 0; d < magic[3]; ++d) {
    std::int64_t size = 0;
    for (const std::uint8_t byte : read(4)) size = size << 8 | byte;
    if (size == 0 || size > (std::int64_t{1} << 40) / count) refuse(path, "claims no bytes, or too many");
    shape.push_back(size);
    count *= size;
  }
  const std::vector<std::uint8_t> bytes = read(count);
  // Reading on to the end is what makes zlib test the checksum.
  if (char extra = 0; gzread(file.get(), &extra, 1) != 0) refuse(path, "is too long or damaged");
  return kr::Tensor::from(bytes, shape, kr::Device::cpu());
}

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
