// The library's own side of the settings.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <kernelry/settings.hpp>

namespace kernelry {

/// Settings::threads, pool_max_bytes and vendors, read with no lock.
int threads_setting();
std::size_t pool_cap_setting();
VendorUse vendors_setting();
/// It is never 0, and changes whenever the settings do.
unsigned settings_version();

/// Where a vendor's libraries are looked for, in order. Each ends in a slash, but for the loader's own
/// search.
std::vector<std::string> cuda_library_folders();
std::vector<std::string> hip_library_folders();

/// Tells Settings::log, if there is one.
void log_message(std::string_view message) noexcept;

/// Empty if the variable is not set.
std::string environment(const char* name);
/// Whether it is set, to anything but 0, false, no or off.
bool environment_flag(const char* name);

/// The settings that the environment gives now. A malformed number is invalid_argument.
Settings default_settings();

}  // namespace kernelry
