#include "runtime/cache/disk_cache.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <mutex>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <kernelry/cache.hpp>

#include "core/format.hpp"
#include "core/settings.hpp"
#include "platform/files.hpp"
#include "platform/output_file.hpp"
#include "platform/utf8_path.hpp"

namespace kernelry {
namespace {

namespace fs = std::filesystem;
using disk_cache::Key;

constexpr std::size_t name_digits = 32;

struct Header {
  std::array<char, 4> magic{'K', 'R', 'N', 'L'};
  std::uint32_t version = disk_cache::format_version;
  Key key{};
  std::uint64_t length = 0;
  std::uint64_t checksum = 0;

  friend bool operator==(const Header&, const Header&) = default;
};

Header header_for(const Key& key, std::string_view contents) {
  return {.key = key, .length = contents.size(), .checksum = disk_cache::checksum(contents)};
}

fs::path folder_of(const Settings& settings) {
  return settings.cache_dir.empty() ? fs::path() : platform::utf8_path(settings.cache_dir) / "kernels";
}

fs::path entry_path(const fs::path& folder, const Key& key) {
  return folder / formatted("{:016x}{:016x}.bin", key.high, key.low);
}

struct StoredEntry {
  fs::path path;
  std::size_t size;
  fs::file_time_type last_used;
};

/// Nothing that someone else put in the folder.
std::vector<StoredEntry> list_entries(const fs::path& folder) {
  std::vector<StoredEntry> entries;
  std::error_code error;
  for (fs::directory_iterator it(folder, error); !error && it != fs::directory_iterator();
       it.increment(error)) {
    const std::string name = platform::utf8_text(it->path().filename());
    if (name.find_first_not_of("0123456789abcdef") != name_digits || name.substr(name_digits) != ".bin")
      continue;
    std::error_code is_gone;
    const std::size_t size = it->file_size(is_gone);
    if (!is_gone) entries.push_back({it->path(), size, it->last_write_time(is_gone)});
  }
  return entries;
}

/// Removes the entries that were used longest ago, and gives the size of the rest.
std::size_t evict(const fs::path& folder, std::size_t cap) {
  io::remove_abandoned_drafts(folder);
  std::vector<StoredEntry> entries = list_entries(folder);
  std::sort(entries.begin(), entries.end(),
            [](const StoredEntry& a, const StoredEntry& b) { return a.last_used < b.last_used; });
  std::size_t total = 0;
  for (const StoredEntry& entry : entries) total += entry.size;
  // Some room is left, so that a full cache is not listed again at each write.
  const std::size_t goal = total > cap ? cap - cap / 8 : cap;
  for (const StoredEntry& entry : entries) {
    if (total <= goal) break;
    std::error_code error;
    fs::remove(entry.path, error);
    if (!error) total -= entry.size;
  }
  return total;
}

/// Lists the folder at a process's first write, and then only when the cap may be near.
void keep_under_cap(const fs::path& folder, std::size_t cap, std::size_t written) {
  static std::mutex& mutex = *new std::mutex;
  static fs::path& listed_folder = *new fs::path;
  static std::size_t listed_size = 0;
  static std::size_t written_since = 0;
  const std::lock_guard lock(mutex);
  written_since += written;
  if (folder == listed_folder && listed_size + written_since <= cap && written_since <= cap / 32) return;
  listed_size = evict(folder, cap);
  listed_folder = folder;
  written_since = 0;
}

std::optional<std::string> read_entry(const fs::path& path, const Key& key) {
  if (!fs::exists(path)) return {};
  io::InputFile file(path);
  Header header;
  if (file.remaining() >= sizeof header) file.read(&header, sizeof header, "the header");
  if (header.length == file.remaining()) {
    std::string contents = file.read_text(header.length, "the entry");
    if (header == header_for(key, contents)) {
      // Marks it as used, unless the cache is read-only.
      std::error_code ignored;
      fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
      return contents;
    }
  }
  fail(ErrorCode::bad_file, "{} is damaged", path);
}

void write_entry(const fs::path& path, const Key& key, std::string_view contents) {
  const Header header = header_for(key, contents);
  io::OutputFile file(path, io::OutputFile::Kind::cache_entry);
  file.write(&header, sizeof header);
  file.write(contents);
  file.commit();
}

}  // namespace

namespace disk_cache {

Key key_of(std::string_view description) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(description.data(), description.size(), format_version);
  return {hash.high64, hash.low64};
}

std::uint64_t checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

bool is_enabled() {
  const Settings current = settings();
  return !current.cache_dir.empty() && current.cache_max_bytes > 0;
}

std::optional<std::string> read(const Key& key) {
  const fs::path folder = folder_of(settings());
  try {
    // Entries are code, so no other user may be able to put them there.
    if (io::exists_privately(folder)) return read_entry(entry_path(folder, key), key);
  } catch (const std::exception& error) {
    log_message(formatted("the kernel cache cannot be read: {}", error.what()));
  }
  return {};
}

void write(const Key& key, std::string_view contents) {
  const Settings current = settings();
  const fs::path folder = folder_of(current);
  const std::size_t size = sizeof(Header) + contents.size();
  if (folder.empty() || size > current.cache_max_bytes) return;
  try {
    if (!io::exists_privately(folder)) io::make_private_folder(folder);
    write_entry(entry_path(folder, key), key, contents);
    keep_under_cap(folder, current.cache_max_bytes, size);
  } catch (const std::exception& error) {
    log_message(formatted("the kernel cache cannot be written: {}", error.what()));
  }
}

}  // namespace disk_cache

CacheInfo cache_info() {
  const Settings current = settings();
  CacheInfo info{.directory = platform::utf8_text(folder_of(current)), .max_bytes = current.cache_max_bytes};
  for (const StoredEntry& entry : list_entries(folder_of(current))) {
    ++info.entries;
    info.bytes += entry.size;
  }
  return info;
}

void clear_cache() {
  const fs::path folder = folder_of(settings());
  io::remove_abandoned_drafts(folder);
  for (const StoredEntry& entry : list_entries(folder)) {
    std::error_code error;
    fs::remove(entry.path, error);
    if (error) fail(ErrorCode::bad_file, "{}: {}", entry.path, error.message());
  }
}

}  // namespace kernelry
