#pragma once

#include <fstream>
#include <sstream>
#include <string>

#include <gmock/gmock.h>

#include "platform/utf8_path.hpp"
#include "support/temporary_directory.hpp"

namespace kernelry {

inline std::string contents_of(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

class FileTest : public testing::Test {
protected:
  std::filesystem::path path(const std::string& name) const {
    return directory_.path() / platform::utf8_path(name);
  }

  std::filesystem::path write(const std::string& name, const std::string& bytes) const {
    std::ofstream(path(name), std::ios::binary) << bytes;
    return path(name);
  }

  std::ptrdiff_t file_count() const {
    return std::distance(std::filesystem::directory_iterator(path("")), {});
  }

private:
  TemporaryDirectory directory_;
};

inline std::string little_endian(std::uint64_t value, std::size_t size) {
  return {reinterpret_cast<const char*>(&value), size};
}

}  // namespace kernelry
