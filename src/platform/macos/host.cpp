#include "platform/host.hpp"

#include <sys/sysctl.h>

#include <array>
#include <cstdint>

namespace kernelry::platform {
namespace {

/// None where the system has no such number, or has it as zero.
std::optional<std::size_t> system_number(const char* name) {
  // A 32-bit number fills the low half.
  std::uint64_t value = 0;
  std::size_t size = sizeof value;
  if (sysctlbyname(name, &value, &size, nullptr, 0) != 0 || value == 0) return {};
  return value;
}

std::string system_text(const char* name, const char* otherwise) {
  std::array<char, 256> text{};
  std::size_t size = text.size() - 1;
  return sysctlbyname(name, text.data(), &size, nullptr, 0) == 0 ? text.data() : otherwise;
}

}  // namespace

int usable_processors() { return static_cast<int>(system_number("hw.activecpu").value_or(1)); }
std::size_t usable_memory() { return system_number("hw.memsize").value_or(INT64_MAX); }

std::optional<std::size_t> cache_size(int level) {
  return system_number(level == 2 ? "hw.l2cachesize" : "hw.l3cachesize");
}

std::string processor_name(const char* otherwise) {
  return system_text("machdep.cpu.brand_string", otherwise);
}
std::string processor_vendor(const char* otherwise) { return system_text("machdep.cpu.vendor", otherwise); }

}  // namespace kernelry::platform
