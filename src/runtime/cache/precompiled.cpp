#include "runtime/cache/precompiled.hpp"

#include <algorithm>

#include <kernelry/compiler.hpp>

#include "backends/cuda/cuda.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "backends/lowering.hpp"
#include "backends/vulkan/glsl.hpp"
#include "backends/vulkan/vulkan.hpp"
#include "core/settings.hpp"
#include "runtime/cache/includes.hpp"
#include "runtime/cache/sealed.hpp"
#include "runtime/launch/kernel_state.hpp"

namespace kernelry {
namespace {

constexpr std::string_view precompiled_kind = "KRP3";

/// The kinds of device that get a binary, with the best fit first.
std::vector<Target> targets_of(Language binary) {
  if (binary == Language::ptx) {
    Target ampere = cuda::target;
    ampere.is_ampere_or_later = true;
    ampere.matrix_unit = nvidia_matrix_unit(80);
    return {ampere, cuda::target};
  }
  if (binary != Language::spirv)
    fail(ErrorCode::invalid_argument, "a kernel is precompiled to ptx or spirv, and not to {}", binary);
  const auto plain = vulkan::plain_target;
  Target nvidia = plain(32);
  nvidia.is_nvidia = nvidia.has_f32_atomic_add = true;
  Target lavapipe = plain(8);
  lavapipe.loop_limit = vulkan::lavapipe_loop_limit;
  return {nvidia, plain(32), plain(64), lavapipe};
}

/// Code may leave a device's extras unused. If it needs narrow storage that the device lacks, loading says
/// so.
bool fits(const Precompiled& binary, Target device) {
  const Target& code = binary.target;
  if (!binary.signature.uses_f64) device.preserves_special_f64 = code.preserves_special_f64;
  device.has_8_bit_storage = code.has_8_bit_storage;
  device.has_16_bit_storage = code.has_16_bit_storage;
  device.max_block_size = std::min(device.max_block_size, code.max_block_size);
  device.shared_memory = code.shared_memory;
  device.matrix_unit = code.matrix_unit;
  device.is_nvidia &= code.is_nvidia;
  device.is_ampere_or_later &= code.is_ampere_or_later;
  device.has_f32_atomic_add &= code.has_f32_atomic_add;
  return code == device;
}

disk_cache::Key origin_of(const ProgramRequest& request, const std::vector<std::string>& header_names) {
  KernelSource source = request.source;
  std::erase_if(source.headers, [&](const auto& header) {
    return std::count(header_names.begin(), header_names.end(), header.first) == 0;
  });
  const disk_cache::Key library = library_digest(source);
  serial::Writer description;
  description(library.high, library.low, request.dtype, request.wide_index, source.source, source.entry_point,
              source.workgroup_size, source.shared_memory, source.defines, source.options, source.headers);
  return disk_cache::key_of(description.bytes);
}

Precompiled compile_for(const Target& target, const ProgramRequest& request) {
  backend::Lowered lowered = backend::lower(request.source, {request.dtype, request.wide_index, target});
  Precompiled code{.target = target, .signature = lowered.signature};
  for (const auto& header : request.source.headers) code.header_names.push_back(header.first);
  code.origin = origin_of(request, code.header_names);
  if (target.language == Language::glsl) {
    code.binary = vulkan::stored_pipeline(vulkan::compile_glsl(lowered.source), "");
  } else {
    code.binary = cuda::Nvrtc::find().compile_to_ptx(lowered.source, target.is_ampere_or_later ? 80 : 0).code;
  }
  return code;
}

}  // namespace

std::string pack(const Precompiled& code) {
  serial::Writer write;
  write(code.origin.high, code.origin.low, code.header_names, code.target, code.signature, code.binary);
  return serial::seal(precompiled_kind, write.bytes);
}

std::vector<Precompiled> unpack_precompiled(std::string_view bytes) {
  std::vector<Precompiled> all;
  for (const std::string_view part : serial::unseal(precompiled_kind, bytes)) {
    Precompiled& code = all.emplace_back();
    serial::Reader read(part);
    read(code.origin.high, code.origin.low, code.header_names, code.target, code.signature, code.binary);
  }
  return all;
}

std::unique_ptr<backend::Kernel> load_precompiled(detail::DeviceState& device,
                                                  const ProgramRequest& request) {
  if (request.source.precompiled.empty() || device.is_cpu()) return nullptr;
  backend::Device& driver = device.driver();
  std::string reason = "none was made from this source for such a device";
  try {
    for (const Precompiled& code : unpack_precompiled(request.source.precompiled)) {
      if (!fits(code, driver.target) || code.origin != origin_of(request, code.header_names)) continue;
      // Tiles that are compiled for the device at hand can be several times as fast.
      if (code.signature.uses_tiles && driver.missing_compiler().empty()) continue;
      backend::check_requirements(code.signature, driver.properties);
      return driver.load(code.signature, true, code.binary);
    }
  } catch (const Error& error) {
    if (error.code() == ErrorCode::device_lost) throw;
    reason = error.what();
  }
  log_message(formatted("no precompiled {} serves {}: {}", request.name, device.name(), reason));
  return nullptr;
}

std::string precompile(const KernelSource& source, const PrecompileOptions& options) {
  detail::validate(source);
  if (source.language != Language::portable) {
    fail(ErrorCode::invalid_argument, "precompile takes a portable source: `emit` makes a binary of a {} one",
         source.language);
  }
  std::string bytes;
  for (const Language binary : options.targets) {
    for (const Target& target : targets_of(binary)) {
      for (const bool wide_index : {false, true})
        bytes += pack(compile_for(target, {source, options.dtype, wide_index}));
    }
  }
  return bytes;
}

}  // namespace kernelry
