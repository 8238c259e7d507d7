#include "runtime/launch/fallback.hpp"

#ifndef _MSC_VER
#include <cxxabi.h>
#endif

#include <cstdlib>
#include <memory>
#include <utility>

#include <kernelry/dispatch.hpp>

#include "core/append_only_map.hpp"
#include "core/format.hpp"
#include "core/settings.hpp"
#include "runtime/memory/storage.hpp"
#include "runtime/trace/counters.hpp"

namespace kernelry {
namespace {

constinit AppendOnlyMap<std::string, std::atomic<bool>, 64> logged;
constinit std::atomic<std::uint64_t> attempts = 0;

std::string name_of(const std::type_info& type) {
#ifdef _MSC_VER
  return type.name();
#else
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), &std::free);
  return name ? name.get() : type.name();
#endif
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
    : operation_(operation),
      device_(device),
      outer_attempt_(std::exchange(Storage::current_attempt, ++attempts)),
      outer_oldest_written_(std::exchange(Storage::oldest_written, UINT64_MAX)) {}

GpuAttempt::~GpuAttempt() {
  Storage::current_attempt = outer_attempt_;
  Storage::oldest_written = std::min(Storage::oldest_written, outer_oldest_written_);
}

bool GpuAttempt::allows_fallback(const Error& error) const {
  const ErrorCode code = error.code();
  return Storage::oldest_written >= Storage::current_attempt &&
         (code == ErrorCode::kernel_not_found || code == ErrorCode::backend_not_supported ||
          code == ErrorCode::unsupported_dtype);
}

void GpuAttempt::fall_back(const Error& cause) const {
  note_fallback(name_of(operation_), device_, cause.code(), cause.what());
}

}  // namespace detail
}  // namespace kernelry
