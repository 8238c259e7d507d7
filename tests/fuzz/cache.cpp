// Cache entries and precompiled kernels. A changed one fails its checksum, so its contents are also read as
// if it had passed.
#include <deque>

#include <kernelry/settings.hpp>

#include "compiler/dialect.hpp"
#include "fuzz/target.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "runtime/cache/precompiled.hpp"
#include "runtime/cache/sealed.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/launch/arguments.hpp"

namespace kernelry::fuzz {
namespace {

constexpr disk_cache::Key entry_key{1, 2};

struct StoredKernel final : backend::Kernel {
  std::string binary() const override { return {}; }
};

/// Makes the cache's only entry, and gives its file.
std::filesystem::path store(std::string_view contents) {
  set_settings({.cache_dir = scratch("cache")});
  disk_cache::write(entry_key, contents);
  return *std::filesystem::directory_iterator(scratch("cache") / "kernels");
}

/// Does with a signature what a launch does.
void pack_arguments(const Signature& signature) try {
  std::deque<Tensor> tensors;
  std::deque<std::vector<std::byte>> objects;
  std::vector<KernelArgument> arguments;
  for (const Parameter& parameter : signature.parameters) {
    if (parameter.is_buffer()) {
      arguments.emplace_back(tensors.emplace_back(Tensor::empty({1}, parameter.dtype, Device::cpu())));
    } else {
      arguments.emplace_back(0).value = std::span<const std::byte>(objects.emplace_back(parameter.host_size));
    }
  }
  PackedArguments packed(signature, false, arguments, detail::DeviceState::of(Device::cpu()).queue());
  const auto require_inside = [&](std::uint64_t offset, std::uint64_t size) {
    require(offset + size <= packed.block().size(), "a place is outside the block");
  };
  for (const Parameter& parameter : signature.parameters) require_inside(parameter.offset, parameter.size);
  if (signature.status) require_inside(*signature.status, 8);
  if (signature.tag) require_inside(*signature.tag, 4);
  for (int axis = 0; axis < 3; ++axis) {
    require(signature.workgroup_size[axis] > 0 && signature.workgroup_size.product() > 0, "a group is empty");
    for (const Signature::Offset place : {signature.first_group[axis], signature.group_count[axis]})
      if (place) require_inside(*place, 4);
  }
} catch (const Error& error) {
  require(false, error.what());
}

void parse_entry(std::string_view bytes) {
  static const std::filesystem::path path = store("");
  static const std::size_t header_size = file_size(path);
  const std::string_view contents = bytes.substr(std::min(header_size, bytes.size()));
  write_file(path, bytes);
  if (const auto found = disk_cache::read(entry_key)) require(*found == contents, "the contents are changed");

  Signature signature;
  std::string_view binary;
  serial::Reader read(contents);
  read(signature, binary);
  pack_arguments(signature);
}

void parse_precompiled(std::string_view bytes) {
  const std::string_view kind = bytes.substr(0, 4);
  const std::string resealed =
      serial::seal(kind, bytes.substr(std::min(serial::seal(kind, "").size(), bytes.size())));
  pack_arguments(unpack_precompiled(resealed).at(0).signature);
  unpack_precompiled(bytes);
}

void parse_stored(std::string_view bytes) {
  bytes.starts_with("KRP") ? parse_precompiled(bytes) : parse_entry(bytes);
}

std::vector<std::string> entry_seeds() {
  std::vector<std::string> seeds;
  for (const char* text : {"kernel k() {}",
                           "struct S { bool b; index_t i; f64 d; }; kernel k(out T y[], S s) "
                           "{ y[global_id(1)] = group_count(0); fail(LAUNCH_FAILED); }"}) {
    const Precompiled code{.header_names = {"a.kr"},
                           .signature = dialect::translate({.source = text}, {}).signature,
                           .binary = "binary"};
    seeds.push_back(pack(code));
    serial::Writer entry;
    entry(code.signature, code.binary);
    seeds.push_back(read_file(store(entry.bytes)));
  }
  return seeds;
}

}  // namespace

const Target cache_target{"cache", parse_stored, ErrorCode::bad_file, entry_seeds};

}  // namespace kernelry::fuzz
