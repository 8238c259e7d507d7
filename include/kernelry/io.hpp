// Tensors in files. Loading gives contiguous CPU tensors, and throws bad_file with the cause. Saving takes
// tensors on any device. Whenever the program or the machine stops, the path holds the old file or the whole
// new one.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <kernelry/tensor.hpp>

namespace kernelry {

KERNELRY_API Tensor load_npy(const std::filesystem::path& path);
/// The format has no bf16 and no 8-bit floats.
KERNELRY_API void save_npy(const std::filesystem::path& path, const Tensor& tensor);

/// A safetensors file: its tensors, and all else that saving it again must keep.
struct NamedTensors : std::map<std::string, Tensor> {
  using map::map;
  NamedTensors(map tensors) : map(std::move(tensors)) {}

  /// An array whose elements no dtype holds, such as F4.
  struct Opaque {
    /// As the format calls them.
    std::string elements;
    Shape shape;
    Tensor bytes;
  };

  std::map<std::string, std::string> metadata;
  /// A tensor of the same name takes the place of one.
  std::map<std::string, Opaque> opaque;
};

/// These two also take the index of a sharded model, such as model.safetensors.index.json.
KERNELRY_API NamedTensors load_safetensors(const std::filesystem::path& path);
/// Reads only the one tensor.
KERNELRY_API Tensor load_safetensors(const std::filesystem::path& path, const std::string& name);
/// The format has no c64.
KERNELRY_API void save_safetensors(const std::filesystem::path& path, const NamedTensors& tensors);

namespace io {
class OutputFile;
}

/// Files that replace the old ones together, once all are written. Without commit(), none does.
class KERNELRY_API FileSet {
public:
  FileSet();
  ~FileSet();

  void add(const std::filesystem::path& path, std::string_view bytes);
  void add_npy(const std::filesystem::path& path, const Tensor& tensor);
  void add_safetensors(const std::filesystem::path& path, const NamedTensors& tensors);
  void commit();

private:
  /// It takes a file only once that is whole.
  void keep(std::unique_ptr<io::OutputFile> file);

  std::vector<std::unique_ptr<io::OutputFile>> files_;
};

}  // namespace kernelry
