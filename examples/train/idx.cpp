#include "idx.hpp"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include <zlib.h>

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
  if (magic[0] != 0 || magic[1] != 0 || magic[2] != 8) refuse(path, "is not an IDX file of bytes");
  if (magic[3] > kr::max_rank)
    refuse(path,
           "has " + std::to_string(magic[3]) + " dims, and the most is " + std::to_string(kr::max_rank));
  kr::Shape shape;
  std::int64_t count = 1;
  for (int d = 0; d < magic[3]; ++d) {
    std::int64_t size = 0;
    for (const std::uint8_t byte : read(4)) size = size << 8 | byte;
    if (size == 0 || size > (std::int64_t{1} << 40) / count) refuse(path, "claims no bytes, or too many");
    shape.push_back(size);
    count *= size;
  }
  // Deflate packs 1,032 bytes into one at best.
  std::error_code unknown;
  const std::uintmax_t size = file_size(path, unknown);
  if (std::cmp_greater(count / (gzdirect(file.get()) ? 1 : 1032), size))
    refuse(path, "is cut short: it claims " + std::to_string(count) + " bytes");
  const std::vector<std::uint8_t> bytes = read(count);
  // Reading on to the end is what makes zlib test the checksum.
  if (char extra = 0; gzread(file.get(), &extra, 1) != 0) refuse(path, "is too long or damaged");
  return kr::Tensor::from(bytes, shape, kr::Device::cpu());
}
