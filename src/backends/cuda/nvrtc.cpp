#include "backends/cuda/nvrtc.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "core/format.hpp"
#include "core/settings.hpp"

namespace kernelry::cuda {
namespace {

constexpr std::array usual_options{"--device-as-default-execution-space", "--disable-warnings"};
constexpr const char* usual_standard = "--std=c++17";

std::vector<std::string> candidate_paths(int newest_major) {
  const std::vector<std::string> folders = cuda_library_folders();
  constexpr std::array versions{std::pair{13, ".13"}, std::pair{12, ".12"}, std::pair{11, ".11.2"},
                                std::pair{0, ""}};
  std::vector<std::string> paths;
  for (const auto& [major, suffix] : versions) {
    if (major > newest_major) continue;
    for (const std::string& folder : folders) paths.push_back(folder + "libnvrtc.so" + suffix);
  }
  return paths;
}

}  // namespace

const Nvrtc& Nvrtc::find(int newest_major) {
  static std::mutex mutex;
  static auto& found = *new std::map<int, const Nvrtc*>;
  const std::lock_guard lock(mutex);
  // A failure is not kept, since the settings may name another folder later.
  const Nvrtc*& nvrtc = found[newest_major];
  try {
    if (!nvrtc) nvrtc = new Nvrtc(newest_major);
  } catch (const Error& error) {
    fail(error.code(), "the CUDA compiler NVRTC is missing; install the CUDA toolkit, or set CUDA_HOME: {}",
         error.what());
  }
  return *nvrtc;
}

Nvrtc::Nvrtc(int newest_major) : library_(candidate_paths(newest_major)), api_{{library_, "nvrtc"}} {
#define KERNELRY_BIND(member, symbol, result, parameters) library_.bind(api_.member, #symbol);
  KERNELRY_NVRTC_ENTRY_POINTS(KERNELRY_BIND)
#undef KERNELRY_BIND
  api_.check(api_.version(&major_, &minor_));
  if (major_ > newest_major) {
    fail(ErrorCode::backend_not_available, "{} is version {}, and the driver runs code of version {} at most",
         library_.path(), major_, newest_major);
  }
  // The version leaves out the patch level, which the file's size stands for.
  std::error_code ignored;
  identity_ =
      formatted("NVRTC {}.{} {} {} {}", major_, minor_, std::filesystem::file_size(library_.path(), ignored),
                usual_standard, joined(usual_options));
}

const std::vector<int>& Nvrtc::start() const {
  std::call_once(started_, [&] {
    // NVRTC opens this by name, which fails if its folder is not one that the loader searches.
    const std::string builtins = formatted("libnvrtc-builtins.so.{}.{}", major_, minor_);
    const std::filesystem::path beside = std::filesystem::path(library_.path()).replace_filename(builtins);
    std::error_code ignored;
    if (std::filesystem::exists(beside, ignored)) {
      const SharedLibrary preloaded({beside.string()});
    }
    int count = 0;
    api_.check(api_.architecture_count(&count));
    capabilities_.resize(count);
    api_.check(api_.architectures(capabilities_.data()));
  });
  return capabilities_;
}

Compiled Nvrtc::compile(const KernelSource& source, int capability) const {
  const std::vector<int>& known = start();
  const auto newer = std::upper_bound(known.begin(), known.end(), capability);
  if (newer == known.begin()) {
    fail(ErrorCode::backend_not_available, "NVRTC {}.{} no longer compiles for sm_{}: install an older one",
         major_, minor_, capability);
  }
  if (newer[-1] != capability) return run(source, formatted("compute_{}", newer[-1]), true);
  // Only the "a" form has Hopper's wgmma.
  return run(source, formatted("sm_{}{}", capability, capability == 90 && major_ >= 12 ? "a" : ""), false);
}

Compiled Nvrtc::compile_to_ptx(const KernelSource& source, int capability) const {
  return run(source, formatted("compute_{}", std::max(start().at(0), capability)), true);
}

Compiled Nvrtc::run(const KernelSource& source, const std::string& architecture, bool wants_ptx) const {
  std::vector<std::string> options(usual_options.begin(), usual_options.end());
  if (!has_option(source, "-arch") && !has_option(source, "--gpu-architecture"))
    options.push_back("--gpu-architecture=" + architecture);
  if (!has_option(source, "-std") && !has_option(source, "--std")) options.emplace_back(usual_standard);
  // Or headers in the working folder would be read, behind the cache's back.
  if (major_ >= 12) options.emplace_back("--no-source-include");
  const RtcProgram program(api_, source, std::move(options));
  // Options that name a virtual architecture leave no CUBIN.
  std::string code = wants_ptx ? std::string() : program.bytes(api_.cubin_size, api_.cubin);
  if (code.empty()) code = program.text(api_.ptx_size, api_.ptx);
  return {std::move(code), program.symbol()};
}

}  // namespace kernelry::cuda
