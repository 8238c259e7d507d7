#include "runtime/fallback.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include <kernelry/dispatch.hpp>

#include "core/format.hpp"
#include "core/settings.hpp"
#include "runtime/append_only_map.hpp"
#include "runtime/counters.hpp"

namespace kernelry {
namespace {

constinit AppendOnlyMap<std::string, std::atomic<bool>, 64> logged;

std::string name_of(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), &std::free);
  return name ? name.get() : type.name();
}

}  // namespace

void note_fallback(std::string_view operation, Device device, ErrorCode code, std::string_view reason) {
  if (settings().strict) {
    fail(code, "{}: {} cannot run it, and strict mode forbids the CPU: {}", operation, device, reason);
  }
  ++counters.cpu_fallbacks;
  const std::string message = formatted("{} runs on the CPU, not on {}: {}", operation, device, reason);
  if (!logged.add(std::hash<std::string>()(message), message, false).exchange(true)) log_message(message);
}

namespace detail {

GpuAttempt::GpuAttempt(const std::type_info& operation, Device device)
    : operation_(operation), device_(device), launches_(launches_on_this_thread) {}

bool GpuAttempt::allows_fallback(const Error& error) const {
  const ErrorCode code = error.code();
  return launches_on_this_thread == launches_ &&
         (code == ErrorCode::kernel_not_found || code == ErrorCode::backend_not_supported ||
          code == ErrorCode::unsupported_dtype);
}

void GpuAttempt::fall_back(const Error& cause) const {
  note_fallback(name_of(operation_), device_, cause.code(), cause.what());
}

}  // namespace detail
}  // namespace kernelry
