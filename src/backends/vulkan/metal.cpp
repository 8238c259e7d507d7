#include "backends/vulkan/metal.hpp"

#include <memory>

#include "core/format.hpp"
#include "platform/driver_files.hpp"
#include "platform/shared_library.hpp"

namespace kernelry::vulkan {
namespace {

/// Of spirv_cross_c.h, whose handles are pointers and whose results are 0 for success.
struct SpirvCross {
  static constexpr int metal_backend = 3;
  static constexpr int take_ownership = 1;
  static constexpr int metal_version_option = 0x8000000 | 17;

  SpirvCross() {
    const SharedLibrary library(platform::driver_files().spirv_cross);
    library.bind(create, "spvc_context_create");
    library.bind(destroy, "spvc_context_destroy");
    library.bind(last_error, "spvc_context_get_last_error_string");
    library.bind(parse, "spvc_context_parse_spirv");
    library.bind(create_compiler, "spvc_context_create_compiler");
    library.bind(create_options, "spvc_compiler_create_compiler_options");
    library.bind(set_option, "spvc_compiler_options_set_uint");
    library.bind(install_options, "spvc_compiler_install_compiler_options");
    library.bind(compile, "spvc_compiler_compile");
  }

  int (*create)(void** context) = nullptr;
  void (*destroy)(void* context) = nullptr;
  const char* (*last_error)(void* context) = nullptr;
  int (*parse)(void* context, const std::uint32_t* words, std::size_t count, void** parsed) = nullptr;
  int (*create_compiler)(void* context, int backend, void* parsed, int capture, void** compiler) = nullptr;
  int (*create_options)(void* compiler, void** options) = nullptr;
  int (*set_option)(void* options, int option, unsigned value) = nullptr;
  int (*install_options)(void* compiler, void* options) = nullptr;
  int (*compile)(void* compiler, const char** source) = nullptr;
};

/// SPIRV-Cross would write these out, for Metal's compiler to refuse. A module starts with its capabilities.
void refuse_what_metal_lacks(const Spirv& code) {
  constexpr std::uint32_t capability = 2 << 16 | 17, float64 = 10, int64_atomics = 12;
  for (std::size_t at = 5; at + 1 < code.size() && code[at] == capability; at += 2) {
    if (code[at + 1] == float64) fail(ErrorCode::backend_not_supported, "Metal has no f64");
    if (code[at + 1] == int64_atomics) fail(ErrorCode::backend_not_supported, "Metal has no 64-bit atomics");
  }
}

}  // namespace

std::string to_metal(const Spirv& code) {
  refuse_what_metal_lacks(code);
  static const SpirvCross api;
  void* made = nullptr;
  if (api.create(&made) != 0) throw std::bad_alloc();
  const std::unique_ptr<void, void (*)(void*)> context(made, api.destroy);
  const auto check = [&](int result) {
    if (result != 0) fail(ErrorCode::compile_failed, "SPIRV-Cross: {}", api.last_error(made));
  };
  void* parsed = nullptr;
  void* compiler = nullptr;
  void* options = nullptr;
  const char* source = nullptr;
  check(api.parse(made, code.data(), code.size(), &parsed));
  check(api.create_compiler(made, SpirvCross::metal_backend, parsed, SpirvCross::take_ownership, &compiler));
  check(api.create_options(compiler, &options));
  check(api.set_option(options, SpirvCross::metal_version_option, 30000));
  check(api.install_options(compiler, options));
  check(api.compile(compiler, &source));
  return source;
}

}  // namespace kernelry::vulkan
