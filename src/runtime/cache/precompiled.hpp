// The binaries in KernelSource::precompiled.
#pragma once

#include "runtime/cache/disk_cache.hpp"
#include "runtime/cache/program_cache.hpp"

namespace kernelry {

/// A portable kernel, compiled for one kind of device and one index width.
struct Precompiled {
  /// Of all that the code was made from, with only these headers: a source may bring more than it includes.
  disk_cache::Key origin{};
  std::vector<std::string> header_names;
  Target target;
  Signature signature;
  /// As backend::Device::load takes it.
  std::string binary;
};

std::string pack(const Precompiled& code);
/// Throws bad_file.
std::vector<Precompiled> unpack_precompiled(std::string_view bytes);

/// Null, with the reason in the log, if none was made from this source, fits the device and is taken by it.
std::unique_ptr<backend::Kernel> load_precompiled(detail::DeviceState& device, const ProgramRequest& request);

}  // namespace kernelry
