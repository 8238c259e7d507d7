// kernelry_fuzz TARGET CORPUS [libFuzzer's flags]
// Adds the target's seeds to the corpus folder, and fuzzes it. Given a file in the folder's place, it runs
// that.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>

#include "core/format.hpp"
#include "fuzz/target.hpp"
#include "support/temporary_directory.hpp"

namespace kernelry::fuzz {
namespace {

constexpr std::array targets{&kernel_target, &expression_target, &npy_target, &safetensors_target,
                             &gguf_target,   &shards_target,     &idx_target, &cache_target};
const Target* chosen = nullptr;

}  // namespace

void require(bool holds, std::string_view what) {
  if (holds) return;
  std::cerr << "Fault: " << what << '\n';
  std::abort();
}

std::filesystem::path scratch(std::string_view name) {
  static const TemporaryDirectory folder;
  return folder.path() / name;
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

std::filesystem::path write_file(const std::filesystem::path& path, std::string_view bytes) {
  // Some file systems flush a file that is written over, which is slow.
  std::filesystem::remove(path);
  require(bool(std::ofstream(path, std::ios::binary) << bytes << std::flush), "a file cannot be written");
  return path;
}

extern "C" {

std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t max_size);

int LLVMFuzzerInitialize(int* count, char*** arguments) {
  setenv("KERNELRY_VERIFY_IR", "1", 0);
  char** const given = *arguments;
  for (const Target* target : targets) {
    if (*count > 2 && target->name == given[1]) chosen = target;
  }
  if (!chosen) {
    std::cerr << "Usage: kernelry_fuzz TARGET CORPUS|FILE [FLAG]...\nThe targets are "
              << joined(targets, ", ", [](const Target* target) { return target->name; }) << '\n';
    std::exit(1);
  }
  if (const std::filesystem::path corpus = given[2]; is_directory(corpus)) {
    int number = 0;
    for (const std::string& seed : chosen->seeds()) write_file(corpus / formatted("seed{}", ++number), seed);
  }
  given[1] = given[0];
  ++*arguments;
  --*count;
  return 0;
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    chosen->parse({data, size});
  } catch (const Error& error) {
    require(error.code() == chosen->refusal, formatted("{}: {}", error.code(), error.what()));
  }
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t max_size, unsigned seed) {
  if (!chosen->has_tokens || seed % 4 == 0) return LLVMFuzzerMutate(data, size, max_size);
  return mutate_tokens({data, size}, seed).copy(data, max_size);
}

}  // extern "C"

}  // namespace kernelry::fuzz
