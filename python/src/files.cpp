#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/tuple.h>

#include "sharing.hpp"

namespace kernelry::python {
namespace {

using Path = std::filesystem::path;
using TensorsByName = std::map<std::string, Tensor>;
using Metadata = std::map<std::string, std::string>;
/// Each has its elements' name, its shape and its bytes.
using OpaqueArrays = std::map<std::string, std::tuple<std::string, std::vector<std::int64_t>, Tensor>>;

std::tuple<TensorsByName, Metadata, OpaqueArrays> load_parts(const Path& path) {
  const NamedTensors file = load_safetensors(path);
  OpaqueArrays opaque;
  for (const auto& [name, array] : file.opaque)
    opaque[name] = {array.elements, {array.shape.begin(), array.shape.end()}, array.bytes};
  return {file, file.metadata, opaque};
}

void save_parts(const Path& path, const TensorsByName& tensors, const Metadata& metadata,
                const OpaqueArrays& opaque) {
  NamedTensors file(tensors);
  file.metadata = metadata;
  for (const auto& [name, array] : opaque) {
    const auto& [elements, shape, bytes] = array;
    file.opaque[name] = {elements, Shape(shape), bytes};
  }
  SharedCall call;
  for (const auto& [name, tensor] : tensors) call.uses(tensor);
  call.run([&] { save_safetensors(path, file); });
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("load_npy", load_npy, WithoutGil());
  module.def("save_npy", [](const Path& path, const Tensor& tensor) {
    SharedCall call;
    call.uses(tensor);
    call.run([&] { save_npy(path, tensor); });
  });
  module.def("load_safetensors", load_parts, WithoutGil());
  module.def("save_safetensors", save_parts);
}

}  // namespace kernelry::python
