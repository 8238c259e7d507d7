#include "backends/cuda/nvrtc.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <memory>

#include "backends/lowering.hpp"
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

bool has_option(const KernelSource& source, std::string_view short_name, std::string_view long_name) {
  return std::any_of(source.options.begin(), source.options.end(), [&](const std::string& option) {
    return option.starts_with(short_name) || option.starts_with(long_name);
  });
}

std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers(strings.size());
  std::transform(strings.begin(), strings.end(), pointers.begin(),
                 [](const auto& text) { return text.c_str(); });
  return pointers;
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

Nvrtc::Nvrtc(int newest_major) : library_(candidate_paths(newest_major)) {
#define KERNELRY_BIND(member, symbol, result, parameters) library_.bind(api_.member, #symbol);
  KERNELRY_NVRTC_ENTRY_POINTS(KERNELRY_BIND)
#undef KERNELRY_BIND
  check(api_.version(&major_, &minor_));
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
    check(api_.architecture_count(&count));
    capabilities_.resize(count);
    check(api_.architectures(capabilities_.data()));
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

Compiled Nvrtc::compile_to_ptx(const KernelSource& source) const {
  return run(source, formatted("compute_{}", start().at(0)), true);
}

Compiled Nvrtc::run(const KernelSource& source, const std::string& architecture, bool wants_ptx) const {
  std::vector<std::string> options(usual_options.begin(), usual_options.end());
  if (!has_option(source, "-arch", "--gpu-architecture"))
    options.push_back("--gpu-architecture=" + architecture);
  if (!has_option(source, "-std", "--std")) options.emplace_back(usual_standard);
  // Or headers in the working folder would be read, behind the cache's back.
  if (major_ >= 12) options.emplace_back("--no-source-include");
  for (const auto& [name, value] : source.defines) options.push_back(formatted("-D{}={}", name, value));
  options.insert(options.end(), source.options.begin(), source.options.end());

  std::vector<const char*> header_names;
  std::vector<const char*> header_texts;
  for (const auto& [name, text] : source.headers) {
    header_names.push_back(name.c_str());
    header_texts.push_back(text.c_str());
  }
  ProgramHandle program = nullptr;
  check(api_.create(&program, source.source.c_str(), backend::display_name(source).c_str(),
                    static_cast<int>(header_names.size()), header_texts.data(), header_names.data()));
  const std::unique_ptr<ProgramHandle, int (*)(ProgramHandle*)> owner(&program, api_.destroy);

  const auto fetch = [&](auto get_size, auto get) {
    std::size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    if (size > 0) check(get(program, bytes.data()));
    return bytes;
  };
  const auto as_text = [](const std::string& bytes) { return bytes.substr(0, bytes.find('\0')); };

  // So that a kernel need not be extern "C", and may be a template's instance.
  check(api_.add_name(program, source.entry_point.c_str()));
  if (const int code = api_.compile(program, static_cast<int>(options.size()), c_strings(options).data())) {
    const std::string log = as_text(fetch(api_.log_size, api_.log));
    throw Error(ErrorCode::compile_failed, log.empty() ? api_.error_string(code) : log);
  }
  const char* symbol = nullptr;
  check(api_.lowered_name(program, source.entry_point.c_str(), &symbol));
  // Options that name a virtual architecture leave no CUBIN.
  std::string code = wants_ptx ? std::string() : fetch(api_.cubin_size, api_.cubin);
  if (code.empty()) code = as_text(fetch(api_.ptx_size, api_.ptx));
  return {std::move(code), symbol};
}

void Nvrtc::check(int code) const {
  if (code != 0) fail(ErrorCode::compile_failed, "NVRTC gave {}", api_.error_string(code));
}

}  // namespace kernelry::cuda
