#include <algorithm>

#include <kernelry/compiler.hpp>

#include "backends/cpu/kernels.hpp"
#include "backends/cuda/cuda.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "backends/hip/hip.hpp"
#include "backends/hip/hiprtc.hpp"
#include "backends/lowering.hpp"
#include "backends/vulkan/glsl.hpp"
#include "backends/vulkan/metal.hpp"
#include "backends/vulkan/vulkan.hpp"
#include "core/format.hpp"
#include "runtime/launch/kernel_state.hpp"

namespace kernelry {
namespace {

using Outcome = CheckResult::Outcome;

constexpr int hopper = 90;

/// The text that a binary is compiled from.
Language text_behind(Language language) {
  if (language == Language::ptx) return Language::cuda;
  return language == Language::spirv || language == Language::metal ? Language::glsl : language;
}

/// A typical device of each kind, with no vendor's extras.
Target typical_target(Language language) {
  switch (language) {
    case Language::cuda: return cuda::target;
    case Language::hip: return hip::target(64);
    case Language::opencl: return {.language = language, .max_block_size = 512};
    case Language::glsl: return vulkan::plain_target(32);
    default: fail(ErrorCode::backend_not_supported, "a kernel cannot be written out as {}", language);
  }
}

backend::Lowered lower_for(const KernelSource& source, Language language, const EmitOptions& options) {
  return backend::lower(source, {options.dtype, options.wide_index, typical_target(language)});
}

std::string emit_ir(const KernelSource& source, Language language, const EmitOptions& options) {
  detail::validate(source);
  if (source.language != Language::portable)
    fail(ErrorCode::backend_not_supported, "a {} source has no IR", source.language);
  Target target = language == Language::portable ? Target{} : typical_target(language);
  if (language == Language::glsl && options.after == "add_lavapipe_exits")
    target.loop_limit = vulkan::lavapipe_loop_limit;
  return dialect::ir_text(source, {options.dtype, options.wide_index, target}, options.after);
}

void compile_on(Device device, const KernelSource& source, const EmitOptions& options) {
  detail::DeviceState::of(device).start();
  detail::DeviceState::of(device).driver().compile(source, options.dtype, options.wide_index);
}

void compile_for(Language target, const KernelSource& source, const EmitOptions& options) {
  if (target == Language::portable) {
    const backend::Device& host = detail::DeviceState::of(Device::cpu()).driver();
    cpu::interpreted_kernel(source, {options.dtype, options.wide_index, host.target}, host.properties, true);
  } else if (target == Language::opencl) {
    compile_on(Device::open("opencl"), source, options);
  } else if (source.language == Language::ptx) {
    compile_on(Device::open("cuda"), source, options);
  } else if (target == Language::cuda) {
    const cuda::Nvrtc& compiler = cuda::Nvrtc::find();
    // Each index width is tried on one kind of GPU.
    const Target kind = options.wide_index ? cuda::target : cuda::hopper_target();
    compiler.compile(backend::lower(source, {options.dtype, options.wide_index, kind}).source, hopper);
  } else if (target == Language::hip) {
    // hipRTC is slow, so each index width is tried on one size of wavefront.
    const auto [architecture, wavefront] =
        options.wide_index ? std::pair("gfx1100", 32) : std::pair("gfx942", 64);
    const hip::Hiprtc& compiler = hip::Hiprtc::find();
    compiler.compile(
        backend::lower(source, {options.dtype, options.wide_index, hip::target(wavefront, architecture)})
            .source,
        architecture);
  } else if (target == Language::metal && source.language == Language::portable) {
    emit(source, target, options);
  } else if (target == Language::glsl) {
    const backend::Lowered lowered = lower_for(source, target, options);
    const bool is_binary = source.language == Language::spirv;
    const vulkan::Spirv code =
        is_binary ? vulkan::spirv_from_bytes(source.source) : vulkan::compile_glsl(lowered.source);
    vulkan::validate(code);
    if (lowered.portable) return;
    vulkan::check_bindings(vulkan::read_interface(code, is_binary ? source.entry_point : ""),
                           lowered.signature);
  } else {
    fail(ErrorCode::backend_not_available, "Kernelry has no {} compiler", target);
  }
}

CheckResult check_for(Language target, const KernelSource& source, DType dtype) {
  try {
    compile_for(target, source, {dtype, false});
    if (source.language == Language::portable) compile_for(target, source, {dtype, true});
    return {target, Outcome::passed};
  } catch (const Error& error) {
    // What one device lacks is no fault of the source's.
    const ErrorCode code = error.code();
    const bool is_lacking = code == ErrorCode::backend_not_available ||
                            code == ErrorCode::backend_not_supported ||
                            (code == ErrorCode::unsupported_dtype && target == Language::opencl);
    return {target, is_lacking ? Outcome::skipped : Outcome::failed, error.what()};
  }
}

}  // namespace

std::vector<std::string> entry_points(const KernelSource& source, DType dtype) {
  if (source.language == Language::portable) return dialect::entry_points(source, dtype);
  return {source.entry_point.empty() ? "main" : source.entry_point};
}

std::optional<std::size_t> dtype_parameter(const KernelSource& source) {
  return dialect::dtype_parameter(source);
}

std::string emit(const KernelSource& source, Language target, const EmitOptions& options) {
  if (!options.after.empty()) return emit_ir(source, text_behind(target), options);
  if (source.language == target) return source.source;
  detail::validate(source);
  const Language text = text_behind(target);
  if (source.language != Language::portable && source.language != text) {
    fail(ErrorCode::backend_not_supported, "a {} source cannot be written out as {}", source.language,
         target);
  }
  const KernelSource lowered = lower_for(source, text, options).source;
  if (target == Language::ptx) return cuda::Nvrtc::find().compile_to_ptx(lowered).code;
  if (target == Language::metal) return vulkan::to_metal(vulkan::compile_glsl(lowered));
  return target == Language::spirv ? vulkan::spirv_to_bytes(vulkan::compile_glsl(lowered)) : lowered.source;
}

std::vector<CheckResult> check(const KernelSource& source, const CheckOptions& options) {
  detail::validate(source);
  std::vector<Language> targets = options.targets;
  const auto checked_as = [](Language language) {
    return language == Language::metal ? language : text_behind(language);
  };
  std::transform(targets.begin(), targets.end(), targets.begin(), checked_as);
  if (source.language != Language::portable) {
    const Language own = checked_as(source.language);
    if (!targets.empty() && std::find(targets.begin(), targets.end(), own) == targets.end()) return {};
    return {check_for(own, source, options.dtype)};
  }
  std::vector<CheckResult> results{check_for(Language::portable, source, options.dtype)};
  if (results.front().outcome == Outcome::failed) return results;
  if (targets.empty()) targets = {Language::cuda, Language::hip, Language::opencl, Language::glsl};
  std::erase(targets, Language::portable);
  for (const Language target : targets) results.push_back(check_for(target, source, options.dtype));
  return results;
}

}  // namespace kernelry
