// GGUF files, as llama.cpp's tools write them. A fault of the file is bad_file, with the cause.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include <kernelry/ops/quantized.hpp>

namespace kernelry {

/// Every integer is an int64_t, unless that cannot hold it. A string's bytes need not be UTF-8.
struct GgufValue
    : std::variant<bool, std::int64_t, std::uint64_t, double, std::string, std::vector<GgufValue>> {
  using variant::variant;
};

/// Opening reads the header alone. Of a model that is split into several files, open the first.
class KERNELRY_API Gguf {
public:
  struct Entry {
    /// A dtype's name or a block format's; or, for a type that none holds, GGUF's name or number for it.
    std::string type;
    /// Of the weights, with the slowest dim first.
    Shape shape;
    bool can_load;
    std::filesystem::path file;
    std::uint64_t offset;
  };

  explicit Gguf(const std::filesystem::path& path);

  /// Reads one tensor, whose bytes are then the only copy in memory. A type that cannot be loaded is
  /// unsupported_dtype.
  std::variant<Tensor, QuantizedTensor> load(const std::string& name, Device device = Device::cpu()) const;

  std::map<std::string, GgufValue> metadata;
  std::map<std::string, Entry> tensors;

private:
  std::filesystem::path path_;
};

}  // namespace kernelry
