#include <new>
#include <sstream>

#include <kernelry/settings.hpp>

#include "capi/boundary.hpp"
#include "platform/environment.hpp"
#include "platform/thread_text.hpp"

using namespace kernelry;
using namespace kernelry::capi;

namespace {

/// All but the strings.
kr_settings numbers_of(const Settings& settings) {
  return {.strict = settings.strict,
          .threads = settings.threads,
          .cache_max_bytes = settings.cache_max_bytes,
          .pool_max_bytes = settings.pool_max_bytes,
          .vendors = static_cast<int>(settings.vendors)};
}

const char* keep(platform::ThreadText& place, std::string_view text) {
  const char* kept = place.set({text});
  if (!kept) throw std::bad_alloc();
  return kept;
}

std::string join_folders(const std::vector<std::string>& folders) {
  return joined(folders, std::string(1, platform::folder_separator));
}

std::vector<std::string> split_folders(const char* text) {
  std::vector<std::string> folders;
  std::istringstream list(text);
  for (std::string folder; std::getline(list, folder, platform::folder_separator);) {
    if (!folder.empty()) folders.push_back(folder);
  }
  return folders;
}

}  // namespace

kr_status kr_get_settings(kr_settings* settings) {
  return give_struct(settings, "settings", [] {
    static platform::ThreadText cache_dir;
    static platform::ThreadText library_dirs;
    const Settings current = kernelry::settings();
    kr_settings result = numbers_of(current);
    result.cache_dir = keep(cache_dir, current.cache_dir);
    result.library_dirs = keep(library_dirs, join_folders(current.library_dirs));
    return result;
  });
}

kr_status kr_set_settings(const kr_settings* settings) {
  return guarded([&] {
    // The settings that an older caller does not know stay as they are.
    Settings changed = kernelry::settings();
    const std::string library_dirs = join_folders(changed.library_dirs);
    kr_settings current = numbers_of(changed);
    current.cache_dir = changed.cache_dir.c_str();
    current.library_dirs = library_dirs.c_str();

    const kr_settings given = read_struct(settings, "settings", smallest_struct, current);
    changed.strict = given.strict != 0;
    changed.threads = given.threads;
    changed.cache_dir = or_empty(given.cache_dir);
    changed.cache_max_bytes = given.cache_max_bytes;
    changed.pool_max_bytes = given.pool_max_bytes;
    changed.library_dirs = split_folders(or_empty(given.library_dirs));
    changed.vendors = static_cast<VendorUse>(given.vendors);
    set_settings(changed);
  });
}

kr_status kr_set_log(kr_log_function log, void* context) {
  return guarded([&] {
    Settings changed = settings();
    changed.log = nullptr;
    if (log) changed.log = [=](std::string_view message) { log(context, std::string(message).c_str()); };
    set_settings(changed);
  });
}

kr_status kr_get_stats(kr_stats* stats) {
  return give_struct(stats, "stats", [] {
    const Stats now = kernelry::stats();
    return kr_stats{.compilations = now.compilations,
                    .memory_hits = now.memory_hits,
                    .disk_hits = now.disk_hits,
                    .launches = now.launches,
                    .cpu_fallbacks = now.cpu_fallbacks,
                    .allocations = now.allocations,
                    .pool_hits = now.pool_hits,
                    .bytes_in_use = now.bytes_in_use,
                    .peak_bytes_in_use = now.peak_bytes_in_use,
                    .bytes_pooled = now.bytes_pooled,
                    .vendor_calls = now.vendor_calls};
  });
}
