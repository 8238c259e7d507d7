// Files of arrays.
#include <algorithm>
#include <numeric>

#include <zlib.h>

#include <kernelry/io.hpp>

#include "../../examples/train/idx.hpp"
#include "fuzz/target.hpp"

namespace kernelry::fuzz {
namespace {

using namespace std::string_literals;

std::span<char> bytes_of(const Tensor& tensor) {
  return {static_cast<char*>(tensor.host_data()), tensor.numel() * item_size(tensor.dtype())};
}

void require_same(const Tensor& a, const Tensor& b) {
  require(a.dtype() == b.dtype() && a.shape() == b.shape() &&
              std::equal(bytes_of(a).begin(), bytes_of(a).end(), bytes_of(b).begin()),
          "a tensor changes when it is read again");
}

Tensor counting(const Shape& shape, DType dtype) {
  Tensor tensor = Tensor::empty(shape, dtype, Device::cpu());
  std::iota(bytes_of(tensor).begin(), bytes_of(tensor).end(), 0);
  return tensor;
}

/// It has no bytes that a file could lack, so only the limit on sizes refuses a wider one.
Tensor widest_empty() { return Tensor::empty({0, std::int64_t{1} << 56}, DType::f64, Device::cpu()); }

void parse_npy(std::string_view bytes) {
  const Tensor tensor = load_npy(write_file(scratch("x.npy"), bytes));
  require(tensor.is_contiguous() && bytes_of(tensor).size() <= bytes.size(),
          "the tensor is strided, or larger than its file allows");
}

std::vector<std::string> npy_seeds() {
  std::vector<std::string> seeds;
  for (const DType dtype : {DType::f16, DType::c32, DType::boolean, DType::i64}) {
    save_npy(scratch("x.npy"), counting({2, 3}, dtype));
    seeds.push_back(read_file(scratch("x.npy")));
  }
  save_npy(scratch("x.npy"), widest_empty());
  seeds.push_back(read_file(scratch("x.npy")));
  const std::string header = "{'shape':(2L,1,3),'fortran_order':True,\"descr\":'>i2'}";
  seeds.push_back("\x93NUMPY\3\0"s + char(header.size()) + "\0\0\0"s + header + "abcdefghijkl");
  return seeds;
}

void parse_safetensors(std::string_view bytes) {
  const std::filesystem::path path = write_file(scratch("x.safetensors"), bytes);
  for (const auto& [name, tensor] : load_safetensors(path))
    require_same(tensor, load_safetensors(path, name));
}

std::vector<std::string> safetensors_seeds() {
  save_safetensors(
      scratch("x.safetensors"),
      {{"a", counting({2, 2}, DType::bf16)}, {"b", counting({}, DType::boolean)}, {"é", widest_empty()}});
  const std::string header =
      R"({"__metadata__":{"k":"v"},"a":{"dtype":"I16","shape":[2],"data_offsets":[0,4]}})";
  const std::string opaque = R"({"a":{"dtype":"F6_E2M3","shape":[4],"data_offsets":[0,3]}})";
  const auto sized = [](const std::string& text) { return char(text.size()) + std::string(7, '\0') + text; };
  return {read_file(scratch("x.safetensors")), sized(header) + "abcd", sized(opaque) + "abc"};
}

void parse_idx(std::string_view bytes) {
  const Tensor tensor = load_idx(write_file(scratch("x.idx"), bytes));
  const std::string_view loaded(bytes_of(tensor).data(), tensor.numel());
  require(bytes.starts_with("\x1f\x8b") || bytes.substr(4 + 4 * tensor.rank()) == loaded,
          "the tensor is not the file's bytes");
}

std::vector<std::string> idx_seeds() {
  const std::string plain = "\0\0\10\2\0\0\0\2\0\0\0\3abcdef"s;
  gzFile file = gzopen(scratch("x.idx").c_str(), "wb");
  gzwrite(file, plain.data(), plain.size());
  gzclose(file);
  return {plain, read_file(scratch("x.idx"))};
}

}  // namespace

const Target npy_target{"npy", parse_npy, ErrorCode::bad_file, npy_seeds};
const Target safetensors_target{"safetensors", parse_safetensors, ErrorCode::bad_file, safetensors_seeds};
const Target idx_target{"idx", parse_idx, ErrorCode::bad_file, idx_seeds};

}  // namespace kernelry::fuzz
