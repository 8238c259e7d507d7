#include "platform/host.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "platform/windows/system.hpp"

namespace kernelry::platform {
namespace {

std::string processor_fact(const wchar_t* key, const char* otherwise) {
  wchar_t value[256];
  DWORD size = sizeof value;
  const LSTATUS status =
      RegGetValueW(HKEY_LOCAL_MACHINE, LR"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)", key,
                   RRF_RT_REG_SZ, nullptr, value, &size);
  if (status != ERROR_SUCCESS) return otherwise;
  const std::string text = to_utf8(value);
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

}  // namespace

int usable_processors() {
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  // A mask covers one group of 64 processors, so it counts only where it leaves some out.
  if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all) && allowed != all)
    return std::popcount(allowed);
  return std::max<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1);
}

std::size_t usable_memory() {
  MEMORYSTATUSEX status{.dwLength = sizeof status};
  return GlobalMemoryStatusEx(&status) ? status.ullTotalPhys : INT64_MAX;
}

std::optional<std::size_t> cache_size(int level) {
  using Part = SYSTEM_LOGICAL_PROCESSOR_INFORMATION;
  DWORD size = 0;
  if (GetLogicalProcessorInformation(nullptr, &size) || GetLastError() != ERROR_INSUFFICIENT_BUFFER)
    return {};
  std::vector<Part> parts(size / sizeof(Part));
  if (!GetLogicalProcessorInformation(parts.data(), &size)) return {};
  for (const Part& part : parts) {
    if (part.Relationship == RelationCache && part.Cache.Level == level && part.Cache.Size > 0)
      return part.Cache.Size;
  }
  return {};
}

std::string processor_name(const char* otherwise) {
  return processor_fact(L"ProcessorNameString", otherwise);
}
std::string processor_vendor(const char* otherwise) { return processor_fact(L"VendorIdentifier", otherwise); }

}  // namespace kernelry::platform
