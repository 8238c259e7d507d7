// Checks, prints and precompiles kernels with no GPU.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <kernelry/dtype.hpp>
#include <kernelry/source.hpp>

namespace kernelry {

/// The names of a portable source's kernels.
KERNELRY_API std::vector<std::string> entry_points(const KernelSource& source, DType dtype = DType::f32);

/// The position of the first parameter that is a buffer of `T`: a binding takes the dtype from that argument.
KERNELRY_API std::optional<std::size_t> dtype_parameter(const KernelSource& source);

/// The struct only ever grows at its end.
struct EmitOptions {
  DType dtype = DType::f32;
  /// Whether index_t has 64 bits.
  bool wide_index = false;
  /// If set, `emit` gives the compiler's IR for the target: after "parse", a named pass, the "last", or
  /// "all".
  std::string after;
};

/// The source as cuda, hip, opencl, glsl, metal, ptx, or the bytes of spirv. Throws compile_failed;
/// backend_not_supported if it has no such form; backend_not_available if the compiler is missing.
KERNELRY_API std::string emit(const KernelSource& source, Language target, const EmitOptions& options = {});

/// The struct only ever grows at its end.
struct CheckOptions {
  DType dtype = DType::f32;
  /// Which of cuda, hip, opencl and glsl to compile for; all of them if empty. For metal, it is only
  /// translated.
  std::vector<Language> targets;
};

struct CheckResult {
  enum class Outcome { passed, failed, skipped };

  /// `portable` stands for the front end and the CPU.
  Language target;
  Outcome outcome;
  /// The compiler's errors, or why it was skipped.
  std::string message;
};

/// Compiles one entry point at both index widths, for each target whose compiler is here. OpenCL's is the
/// first OpenCL device's. If the front end refuses the source, that is the only result.
KERNELRY_API std::vector<CheckResult> check(const KernelSource& source, const CheckOptions& options = {});

/// The struct only ever grows at its end.
struct PrecompileOptions {
  DType dtype = DType::f32;
  /// spirv, ptx or both.
  std::vector<Language> targets{Language::spirv};
};

/// Binaries of a portable kernel for the usual kinds of device, at both index widths, to be put in its
/// KernelSource::precompiled. Throws compile_failed; backend_not_available if ptx lacks NVRTC.
KERNELRY_API std::string precompile(const KernelSource& source, const PrecompileOptions& options = {});

}  // namespace kernelry
