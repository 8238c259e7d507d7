// Files of models.
#include <kernelry/gguf.hpp>
#include <kernelry/io.hpp>

#include "fuzz/target.hpp"
#include "io/gguf_bytes.hpp"

namespace kernelry::fuzz {
namespace {

void parse_gguf(std::string_view bytes) {
  const Gguf file(write_file(scratch("x.gguf"), bytes));
  std::size_t total = 0;
  for (const auto& [name, entry] : file.tensors) {
    if (!entry.can_load) continue;
    const auto loaded = file.load(name);
    const Tensor stored =
        loaded.index() == 0 ? std::get<Tensor>(loaded) : std::get<QuantizedTensor>(loaded).blocks;
    total += stored.numel() * item_size(stored.dtype());
  }
  require(total <= bytes.size(), "the tensors are larger than their file");
}

std::vector<std::string> gguf_seeds() { return {test::small_gguf()}; }

void parse_shard_index(std::string_view bytes) {
  const NamedTensors tensors = load_safetensors(write_file(scratch("x.json"), bytes));
  require(tensors.size() <= 2, "the index reaches a tensor that no shard has");
}

std::vector<std::string> shard_index_seeds() {
  for (const std::string name : {"a", "b"})
    save_safetensors(scratch(name + ".safetensors"), {{name, Tensor::from(std::vector{1.F}, Device::cpu())}});
  return {R"({"metadata":{"total_size":8},"weight_map":{"a":"a.safetensors","b":"./b.safetensors"}})"};
}

}  // namespace

const Target gguf_target{"gguf", parse_gguf, ErrorCode::bad_file, gguf_seeds};
const Target shards_target{"shards", parse_shard_index, ErrorCode::bad_file, shard_index_seeds};

}  // namespace kernelry::fuzz
