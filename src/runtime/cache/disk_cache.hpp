// One file for each entry, written whole and then renamed into place, so processes share it with no lock.
// A fault here is logged, and costs only time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kernelry::disk_cache {

inline constexpr std::uint32_t format_version = 1;

struct Key {
  std::uint64_t high;
  std::uint64_t low;
  friend bool operator==(const Key&, const Key&) = default;
};

/// The key of everything that decides an entry's contents.
Key key_of(std::string_view description);
std::uint64_t checksum(std::string_view bytes);

/// Whether the settings give the cache a folder and room.
bool is_enabled();

std::optional<std::string> read(const Key& key);
void write(const Key& key, std::string_view contents);

}  // namespace kernelry::disk_cache
