#include <kernelry/gguf.hpp>
#include <kernelry/io.hpp>

#include "capi/handles.hpp"
#include "platform/utf8_path.hpp"

using namespace kernelry;
using namespace kernelry::capi;

namespace {

template <class Map>
std::vector<const typename Map::value_type*> items_of(const Map& map) {
  std::vector<const typename Map::value_type*> items;
  items.reserve(map.size());
  for (const auto& item : map) items.push_back(&item);
  return items;
}

template <class Item>
const Item& item_at(const std::vector<Item>& items, std::size_t index) {
  if (index >= items.size())
    fail(ErrorCode::index_out_of_range, "index {} is out of range for a count of {}", index, items.size());
  return items[index];
}

kr_gguf_value describe(const GgufValue& value) {
  kr_gguf_value plain{.type = static_cast<std::int32_t>(value.index())};
  const auto fill = [&]<class Held>(const Held& held) {
    if constexpr (std::is_integral_v<Held>) plain.integer = static_cast<std::int64_t>(held);
    if constexpr (std::is_arithmetic_v<Held>) {
      plain.number = static_cast<double>(held);
    } else {
      plain.length = held.size();
    }
    if constexpr (std::is_same_v<Held, std::string>) plain.text = held.c_str();
  };
  std::visit(fill, static_cast<const GgufValue::variant&>(value));
  return plain;
}

}  // namespace

struct kr_gguf : Counted<Gguf> {
  using Counted::Counted;

  std::vector<const std::pair<const std::string, Gguf::Entry>*> tensors = items_of(object.tensors);
  std::vector<const std::pair<const std::string, GgufValue>*> keys = items_of(object.metadata);
};

kr_status kr_safetensors_load(const kr_queue* queue, const char* path, const char* name, kr_tensor** tensor) {
  return give_handle(tensor, [&] {
    const OnQueue on(queue);
    return load_safetensors(platform::utf8_path(required(path, "path")), required(name, "name"))
        .to(on.device());
  });
}

kr_status kr_gguf_open(const char* path, kr_gguf** file) {
  return give_handle(file, [&] { return Gguf(platform::utf8_path(required(path, "path"))); });
}

kr_status kr_gguf_tensor_count(const kr_gguf* file, size_t* count) {
  return give(count, [&] { return required(file, "file")->tensors.size(); });
}

kr_status kr_gguf_tensor_at(const kr_gguf* file, size_t index, kr_gguf_tensor_info* info) {
  return give_struct(info, "info", [&] {
    const auto& [name, entry] = *item_at(required(file, "file")->tensors, index);
    kr_gguf_tensor_info plain{.name = name.c_str(),
                              .type = entry.type.c_str(),
                              .can_load = entry.can_load,
                              .rank = entry.shape.size()};
    std::ranges::copy(entry.shape, plain.shape);
    return plain;
  });
}

kr_status kr_gguf_load(const kr_queue* queue, const kr_gguf* file, const char* name, kr_tensor** tensor) {
  return give_handle(tensor, [&] {
    const OnQueue on(queue);
    const auto loaded = object_of(file, "file").load(required(name, "name"), on.device());
    const auto* plain = std::get_if<Tensor>(&loaded);
    return plain ? *plain : std::get<QuantizedTensor>(loaded).blocks;
  });
}

kr_status kr_gguf_key_count(const kr_gguf* file, size_t* count) {
  return give(count, [&] { return required(file, "file")->keys.size(); });
}

kr_status kr_gguf_key_at(const kr_gguf* file, size_t index, const char** key) {
  return give(key, [&] { return item_at(required(file, "file")->keys, index)->first.c_str(); });
}

kr_status kr_gguf_get(const kr_gguf* file, const char* key, const size_t* indices, size_t depth,
                      kr_gguf_value* value) {
  return give_struct(value, "value", [&] {
    const auto& metadata = object_of(file, "file").metadata;
    const auto found = metadata.find(required(key, "key"));
    if (found == metadata.end()) refuse("the file has no key '{}'", key);
    const GgufValue* reached = &found->second;
    for (const std::size_t index : array_of(indices, depth, "indices")) {
      const auto* items = std::get_if<std::vector<GgufValue>>(reached);
      if (!items) refuse("'{}' is not {} arrays deep", key, depth);
      reached = &item_at(*items, index);
    }
    return describe(*reached);
  });
}

void kr_gguf_retain(kr_gguf* file) { retain(file); }
void kr_gguf_release(kr_gguf* file) { release(file); }
