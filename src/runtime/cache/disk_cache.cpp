#include "runtime/cache/disk_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <mutex>
#include <system_error>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <kernelry/cache.hpp>

#include "core/format.hpp"
#include "core/settings.hpp"
#include "platform/descriptor.hpp"

namespace kernelry {
namespace {

namespace fs = std::filesystem;
using disk_cache::Key;

constexpr std::size_t name_digits = 32;
// A temporary file of this age was left by a writer that died.
constexpr std::time_t abandoned_seconds = 3600;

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
  return settings.cache_dir.empty() ? fs::path() : fs::path(settings.cache_dir) / "kernels";
}

fs::path entry_path(const fs::path& folder, const Key& key) {
  return folder / formatted("{:016x}{:016x}.bin", key.high, key.low);
}

/// Entries are code, so no other user may be able to put them there. False if the folder is absent.
bool exists_privately(const fs::path& folder) {
  struct stat status {};
  if (stat(folder.c_str(), &status) != 0) return false;
  if ((status.st_uid != geteuid() && status.st_uid != 0) || (status.st_mode & S_IWOTH) != 0) {
    fail(ErrorCode::bad_file, "{}: other users can write to it", folder.string());
  }
  return true;
}

void make_private_folder(const fs::path& folder) {
  fs::path partial;
  for (const fs::path& part : folder) {
    partial /= part;
    if (access(partial.c_str(), F_OK) != 0 && mkdir(partial.c_str(), 0700) != 0 && errno != EEXIST) {
      fail_on(partial);
    }
  }
}

struct File {
  fs::path path;
  std::size_t size;
  std::pair<std::time_t, long> last_used;
  bool is_temporary;
};

/// The folder's entries and temporary files, and nothing that someone else put there.
std::vector<File> list_files(const fs::path& folder) {
  std::vector<File> files;
  std::error_code error;
  for (fs::directory_iterator it(folder, error); !error && it != fs::directory_iterator();
       it.increment(error)) {
    const std::string name = it->path().filename();
    if (name.find_first_not_of("0123456789abcdef") != name_digits) continue;
    const std::string_view ending = std::string_view(name).substr(name_digits);
    const bool is_temporary = ending.starts_with(".bin.tmp");
    struct stat status {};
    if ((ending == ".bin" || is_temporary) && lstat(it->path().c_str(), &status) == 0 &&
        S_ISREG(status.st_mode)) {
      files.push_back({it->path(),
                       static_cast<std::size_t>(status.st_size),
                       {status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                       is_temporary});
    }
  }
  return files;
}

/// Removes the entries that were used longest ago, and gives the size of the rest.
std::size_t evict(const fs::path& folder, std::size_t cap) {
  std::vector<File> files = list_files(folder);
  std::sort(files.begin(), files.end(),
            [](const File& a, const File& b) { return a.last_used < b.last_used; });
  std::size_t total = 0;
  for (const File& file : files) total += file.size;
  // Some room is left, so that a full cache is not listed again at each write.
  const std::size_t goal = total > cap ? cap - cap / 8 : cap;
  for (const File& file : files) {
    const bool goes =
        file.is_temporary ? std::time(nullptr) - file.last_used.first > abandoned_seconds : total > goal;
    if (goes && (unlink(file.path.c_str()) == 0 || errno == ENOENT)) total -= file.size;
  }
  return total;
}

/// Lists the folder at a process's first write, and then only when the cap may be near.
void keep_under_cap(const fs::path& folder, std::size_t cap, std::size_t written) {
  static std::mutex mutex;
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
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (file.number() < 0 && errno == ENOENT) return {};
  struct stat status {};
  if (file.number() < 0 || fstat(file.number(), &status) != 0) fail_on(path);

  Header header;
  if (S_ISREG(status.st_mode) && file.move_all(::read, reinterpret_cast<char*>(&header), sizeof header) &&
      header.length == status.st_size - sizeof header) {
    std::string contents(header.length, '\0');
    if (file.move_all(::read, contents.data(), contents.size()) && header == header_for(key, contents)) {
      // Marks it as used, unless the cache is read-only.
      futimens(file.number(), nullptr);
      return contents;
    }
  }
  fail(ErrorCode::bad_file, "{} is damaged", path.string());
}

// There is no fsync: the checksum catches what a power cut leaves.
void write_entry(const fs::path& path, const Key& key, std::string_view contents) {
  std::string temporary = path.string() + ".tmpXXXXXX";
  const Descriptor file(mkostemp(temporary.data(), O_CLOEXEC));
  if (file.number() < 0) fail_on(path);
  const Header header = header_for(key, contents);
  if (!file.move_all(::write, reinterpret_cast<const char*>(&header), sizeof header) ||
      !file.move_all(::write, contents.data(), contents.size()) ||
      rename(temporary.c_str(), path.c_str()) != 0) {
    const int cause = errno;
    unlink(temporary.c_str());
    errno = cause;
    fail_on(path);
  }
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
    if (exists_privately(folder)) return read_entry(entry_path(folder, key), key);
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
    if (!exists_privately(folder)) make_private_folder(folder);
    write_entry(entry_path(folder, key), key, contents);
    keep_under_cap(folder, current.cache_max_bytes, size);
  } catch (const std::exception& error) {
    log_message(formatted("the kernel cache cannot be written: {}", error.what()));
  }
}

}  // namespace disk_cache

CacheInfo cache_info() {
  const Settings current = settings();
  CacheInfo info{.directory = folder_of(current), .max_bytes = current.cache_max_bytes};
  for (const File& file : list_files(info.directory)) {
    info.entries += file.is_temporary ? 0 : 1;
    info.bytes += file.size;
  }
  return info;
}

void clear_cache() {
  for (const File& file : list_files(folder_of(settings()))) {
    if (unlink(file.path.c_str()) != 0 && errno != ENOENT) fail_on(file.path);
  }
}

}  // namespace kernelry
