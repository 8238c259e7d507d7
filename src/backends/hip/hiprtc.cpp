#include "backends/hip/hiprtc.hpp"

#include <filesystem>
#include <utility>

#include "backends/hip/api.hpp"
#include "core/format.hpp"
#include "platform/driver_files.hpp"
#include "platform/utf8_path.hpp"

namespace kernelry::hip {
namespace {

constexpr std::array usual_options{"-O3", "-w", "-std=c++17"};

}  // namespace

const Hiprtc& Hiprtc::find() {
  try {
    // A failure is not kept, since the settings may name another folder later.
    static const Hiprtc& found = *new Hiprtc(load_library(platform::driver_files().hiprtc));
    return found;
  } catch (const Error& error) {
    fail(error.code(), "the HIP compiler hipRTC is missing; install ROCm 6 or later, or set ROCM_PATH: {}",
         error.what());
  }
}

Hiprtc::Hiprtc(const SharedLibrary& library) : api_{{library, "hiprtc"}} {
#define KERNELRY_BIND(member, symbol, result, parameters) library.bind(api_.member, #symbol);
  KERNELRY_HIPRTC_ENTRY_POINTS(KERNELRY_BIND)
#undef KERNELRY_BIND
  // hiprtcVersion is the same from release to release. The file's own name and size are not.
  std::error_code ignored;
  const std::filesystem::path file = std::filesystem::canonical(platform::utf8_path(library.path()), ignored);
  identity_ = formatted("{} {} {}", file.filename(), std::filesystem::file_size(file, ignored),
                        joined(usual_options));
}

cuda::Compiled Hiprtc::compile(KernelSource source, const std::string& architecture) const {
  std::vector<std::string> options(usual_options.begin(), usual_options.end());
  if (!cuda::has_option(source, "--offload-arch") && !cuda::has_option(source, "--gpu-architecture"))
    options.push_back("--offload-arch=" + architecture);
  // As options, a macro such as T would also reach the header that hipRTC reads first.
  std::string macros;
  for (const auto& [name, value] : std::exchange(source.defines, {}))
    macros += formatted("#define {} {}\n", name, value);
  source.source = macros + "#line 1\n" + source.source;
  // That header has all that this one would bring.
  source.headers.try_emplace("hip/hip_runtime.h", "\n");
  const cuda::RtcProgram program(api_, source, std::move(options));
  return {program.bytes(api_.code_size, api_.code), program.symbol()};
}

}  // namespace kernelry::hip
