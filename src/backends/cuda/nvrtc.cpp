#include "backends/cuda/nvrtc.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "backends/lowering.hpp"
#include "core/format.hpp"
#include "core/settings.hpp"
#include "platform/driver_files.hpp"
#include "platform/utf8_path.hpp"

namespace kernelry::cuda {
namespace {

constexpr std::array usual_options{"--device-as-default-execution-space", "--disable-warnings"};
constexpr const char* usual_standard = "--std=c++17";

/// The source's folder, in which NVRTC looks for headers. The working folder's would be read behind the
/// cache's back, and the option against that also keeps the toolkit's headers from finding each other.
const std::string& nowhere() { return platform::driver_files().nowhere; }

/// NVRTC 13 starts there.
constexpr int turing = 75;

bool has_includes(const KernelSource& source) { return source.source.find("include") != std::string::npos; }

}  // namespace

const Nvrtc& Nvrtc::find(int newest_major, int capability) {
  static std::mutex& mutex = *new std::mutex;
  static auto& found = *new std::map<std::pair<int, int>, std::unique_ptr<Nvrtc>>;
  const std::lock_guard lock(mutex);
  // A failure is not kept, since the settings may name another folder later.
  std::unique_ptr<Nvrtc>& nvrtc = found[{newest_major, capability}];
  if (!nvrtc) nvrtc = search(newest_major, capability);
  return *nvrtc;
}

std::unique_ptr<Nvrtc> Nvrtc::search(int newest_major, int capability) {
  std::string absent;
  std::string unfit;
  for (const auto& [major, file] : platform::driver_files().nvrtc) {
    if (major > newest_major) continue;
    std::vector<std::string> paths = cuda_library_folders();
    for (std::string& path : paths) path += file;
    try {
      std::unique_ptr<Nvrtc> nvrtc(new Nvrtc(SharedLibrary(paths)));
      const std::string path = nvrtc->library_.path();
      if (nvrtc->major_ > newest_major) {
        unfit = formatted("{} is version {}, and the driver runs code of version {} at most", path,
                          nvrtc->major_, newest_major);
      } else if (nvrtc->capabilities_.at(0) > capability) {
        unfit = formatted("{} no longer compiles for sm_{}", path, capability);
      } else {
        return nvrtc;
      }
    } catch (const Error& error) {
      if (absent.empty()) absent = error.what();
    }
  }
  const bool needs_12 = newest_major <= 12 || capability < turing;
  fail(ErrorCode::backend_not_available,
       "the CUDA compiler NVRTC is missing; install {} and set CUDA_HOME, or the Python extra kernelry[{}]: "
       "{}",
       needs_12 ? "a CUDA 12 toolkit" : "the CUDA toolkit", needs_12 ? "cuda12" : "cuda",
       unfit.empty() ? absent : unfit);
}

Nvrtc::Nvrtc(const SharedLibrary& library) : library_(library), api_{{library_, "nvrtc"}} {
#define KERNELRY_BIND(member, symbol, result, parameters) library_.bind(api_.member, #symbol);
  KERNELRY_NVRTC_ENTRY_POINTS(KERNELRY_BIND)
#undef KERNELRY_BIND
  api_.check(api_.version(&major_, &minor_));
  int count = 0;
  api_.check(api_.architecture_count(&count));
  capabilities_.resize(count);
  api_.check(api_.architectures(capabilities_.data()));
  // The version leaves out the patch level, which the file's size stands for.
  std::error_code ignored;
  identity_ = formatted("NVRTC {}.{} {} {} {}", major_, minor_,
                        std::filesystem::file_size(platform::utf8_path(library_.path()), ignored),
                        usual_standard, joined(usual_options));
}

void Nvrtc::start() const {
  std::call_once(started_, [&] {
    // NVRTC opens this by name, which fails if its folder is not one that the loader searches.
    const std::string builtins = platform::nvrtc_builtins_file(major_, minor_);
    const std::filesystem::path beside = platform::utf8_path(library_.path()).replace_filename(builtins);
    std::error_code ignored;
    if (std::filesystem::exists(beside, ignored)) {
      const SharedLibrary preloaded({platform::utf8_text(beside)});
    }
  });
}

std::vector<std::string> Nvrtc::include_folders() const {
  namespace fs = std::filesystem;
  std::vector<std::string> libraries = cuda_library_folders();
  std::erase(libraries, "");
  libraries.insert(libraries.begin(),
                   platform::utf8_text(platform::utf8_path(library_.path()).remove_filename()));
  std::vector<std::string> folders;
  for (const std::string& library : libraries) {
    // A toolkit or pip's CUDA 13; pip's CUDA 12, in three packages; Debian's.
    for (const char* place : {"../include", "../include/cccl", "../../cuda_runtime/include",
                              "../../cuda_nvcc/include", "../../cuda_cccl/include", "../../include"}) {
      std::error_code ignored;
      const fs::path folder = fs::canonical(platform::utf8_path(library + place), ignored);
      const auto has = [&](const char* file) { return fs::exists(folder / file, ignored); };
      if (!folder.empty() && (has("cuda_fp16.h") || has("crt/mma.h") || has("cuda/std")))
        folders.push_back(platform::utf8_text(folder));
    }
  }
  return folders;
}

Compiled Nvrtc::compile(const KernelSource& source, int capability) const {
  const std::vector<int>& known = capabilities_;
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
  return run(source, formatted("compute_{}", std::max(capabilities_.at(0), capability)), true);
}

Compiled Nvrtc::run(const KernelSource& source, const std::string& architecture, bool wants_ptx) const try {
  start();
  std::vector<std::string> options(usual_options.begin(), usual_options.end());
  if (!has_option(source, "-arch") && !has_option(source, "--gpu-architecture"))
    options.push_back("--gpu-architecture=" + architecture);
  if (!has_option(source, "-std") && !has_option(source, "--std")) options.emplace_back(usual_standard);
  KernelSource completed = source;
  completed.file_name = nowhere() + backend::display_name(source);
  // After the source's own folders.
  for (const std::string& folder : has_includes(source) ? include_folders() : std::vector<std::string>())
    completed.options.push_back("-I" + folder);
  const RtcProgram program(api_, completed, std::move(options));
  // Options that name a virtual architecture leave no CUBIN.
  std::string code = wants_ptx ? std::string() : program.bytes(api_.cubin_size, api_.cubin);
  if (code.empty()) code = program.text(api_.ptx_size, api_.ptx);
  return {std::move(code), program.symbol()};
} catch (const Error& error) {
  std::string log = error.what();
  for (std::size_t at = 0; (at = log.find(nowhere(), at)) != std::string::npos;)
    log.erase(at, nowhere().size());
  throw Error(error.code(), log);
}

}  // namespace kernelry::cuda
