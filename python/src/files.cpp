#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>

#include <kernelry/extend/block_format.hpp>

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

/// Bytes that are not UTF-8 are kept, as in a file's name.
nb::object text_of(const std::string& bytes) {
  return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "surrogateescape"));
}

nb::object object_of(const GgufValue& value) {
  const auto convert = []<class Held>(const Held& held) -> nb::object {
    if constexpr (std::is_arithmetic_v<Held>) {
      return nb::cast(held);
    } else if constexpr (std::is_same_v<Held, std::string>) {
      return text_of(held);
    } else {
      nb::list items;
      for (const GgufValue& item : held) items.append(object_of(item));
      return items;
    }
  };
  return std::visit(convert, static_cast<const GgufValue::variant&>(value));
}

/// The metadata, and each tensor's type with its elements or blocks, which are None if it cannot be loaded.
nb::tuple load_gguf(const Path& path, Device device) {
  const Gguf file = without_gil([&] { return Gguf(path); });
  nb::dict metadata, tensors;
  for (const auto& [key, value] : file.metadata) metadata[text_of(key)] = object_of(value);
  for (const auto& item : file.tensors) {
    std::optional<Tensor> stored;
    if (item.second.can_load) {
      const auto loaded = without_gil([&] { return file.load(item.first, device); });
      stored = loaded.index() == 0 ? std::get<Tensor>(loaded) : std::get<QuantizedTensor>(loaded).blocks;
    }
    tensors[text_of(item.first)] = nb::make_tuple(item.second.type, stored);
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
  return nb::make_tuple(metadata, tensors);
}

void add_format(const std::string& name, const std::string& source, std::int64_t weights, std::int64_t bytes,
                bool encodes, std::optional<std::uint32_t> gguf_type) {
  add_block_format({name, weights, bytes, source, encodes, gguf_type});
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("load_gguf", load_gguf);
  module.def("add_block_format", add_format, "name"_a, "source"_a, nb::kw_only(), "weights"_a, "bytes"_a,
             "encodes"_a = false, "gguf_type"_a = nb::none(),
             "Adds a format of quantized blocks, whose source in the dialect has a decoder of its name.");
  module.def("block_sizes", [](const std::string& name) {
    const BlockFormat& format = find_block_format(name);
    return std::tuple(format.weights, format.bytes);
  });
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
