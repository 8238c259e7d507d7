#include "core/settings.hpp"

#include <array>
#include <atomic>
#include <charconv>
#include <cstdio>
#include <memory>
#include <mutex>
#include <optional>

#include "core/format.hpp"
#include "platform/driver_files.hpp"
#include "platform/environment.hpp"

namespace kernelry {
namespace {

constexpr int max_threads = 4096;
constexpr std::array<std::string_view, 3> vendor_uses{"off", "tuned", "always"};

std::optional<std::size_t> environment_number(const char* name, std::size_t most) {
  const std::string text = environment(name);
  if (text.empty()) return {};
  std::size_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || *end != '\0' || value > most) {
    fail(ErrorCode::invalid_argument, "{} is '{}', and must be a whole number from 0 to {}", name, text,
         most);
  }
  return value;
}

VendorUse vendor_use(std::string_view setting, std::string_view name) {
  for (std::size_t i = 0; i < vendor_uses.size(); ++i) {
    if (name == vendor_uses[i]) return static_cast<VendorUse>(i);
  }
  fail(ErrorCode::invalid_argument, "{} is '{}', and must be off, tuned or always", setting, name);
}

std::string default_cache_dir() {
  if (std::string chosen = environment("KERNELRY_CACHE_DIR"); !chosen.empty()) return chosen;
  if (const std::string folder = platform::user_cache_folder(); !folder.empty()) return folder + "/kernelry";
  // A shared folder such as /tmp would let another user plant code.
  return {};
}

class Store {
public:
  explicit Store(const Settings& settings) { set(settings); }

  std::shared_ptr<const Settings> get() {
    const std::lock_guard lock(mutex_);
    return current_;
  }

  void set(const Settings& settings) {
    auto replacement = std::make_shared<const Settings>(settings);
    const std::lock_guard lock(mutex_);
    current_.swap(replacement);
    threads = settings.threads;
    pool_cap = settings.pool_max_bytes;
    vendors = settings.vendors;
  }

  std::atomic<int> threads;
  std::atomic<std::size_t> pool_cap;
  std::atomic<VendorUse> vendors;

private:
  std::mutex mutex_;
  std::shared_ptr<const Settings> current_;
};

Store& store() {
  static Store& instance = *new Store(default_settings());
  return instance;
}

std::vector<std::string> library_folders(const std::vector<std::string>& roots) {
  std::vector<std::string> folders;
  for (const std::string& folder : settings().library_dirs) folders.push_back(folder + "/");
  folders.emplace_back();
  for (const std::string& root : roots) {
    if (root.empty()) continue;
    for (const std::string& folder : platform::driver_files().library_folders)
      folders.push_back(formatted("{}/{}/", root, folder));
  }
  return folders;
}

constinit std::atomic<unsigned> version = 1;

}  // namespace

std::string_view to_string(VendorUse use) { return vendor_uses.at(static_cast<std::size_t>(use)); }
VendorUse parse_vendor_use(std::string_view name) { return vendor_use("settings: vendors", name); }

std::string environment(const char* name) { return platform::variable(name); }

bool environment_flag(const char* name) {
  const std::string value = environment(name);
  return !value.empty() && value != "0" && value != "false" && value != "no" && value != "off";
}

Settings default_settings() {
  Settings settings{.strict = environment_flag("KERNELRY_STRICT"), .cache_dir = default_cache_dir()};
  if (const auto megabytes = environment_number("KERNELRY_CACHE_MAX_MB", SIZE_MAX >> 20)) {
    settings.cache_max_bytes = *megabytes << 20;
  }
  settings.threads = static_cast<int>(environment_number("KERNELRY_THREADS", max_threads).value_or(0));
  if (const std::string use = environment("KERNELRY_VENDORS"); !use.empty())
    settings.vendors = vendor_use("KERNELRY_VENDORS", use);
  if (environment_flag("KERNELRY_LOG")) {
    settings.log = [](std::string_view message) {
      std::fprintf(stderr, "kernelry: %.*s\n", static_cast<int>(message.size()), message.data());
    };
  }
  return settings;
}

Settings settings() { return *store().get(); }

void set_settings(const Settings& settings) {
  if (settings.threads < 0 || settings.threads > max_threads) {
    fail(ErrorCode::invalid_argument, "settings: threads is {}, and must be from 0 to {}", settings.threads,
         max_threads);
  }
  if (settings.vendors < VendorUse::off || settings.vendors > VendorUse::always) {
    fail(ErrorCode::invalid_argument, "settings: vendors is {}, and must be from 0 to 2",
         static_cast<int>(settings.vendors));
  }
  store().set(settings);
  ++version;
}

unsigned settings_version() { return version.load(std::memory_order_relaxed); }

int threads_setting() { return store().threads.load(std::memory_order_relaxed); }
std::size_t pool_cap_setting() { return store().pool_cap.load(std::memory_order_relaxed); }
VendorUse vendors_setting() { return store().vendors.load(std::memory_order_relaxed); }

std::vector<std::string> cuda_library_folders() { return library_folders(platform::cuda_roots()); }

std::vector<std::string> hip_library_folders() { return library_folders(platform::hip_roots()); }

void log_message(std::string_view message) noexcept {
  try {
    const std::shared_ptr<const Settings> current = store().get();
    if (current->log) current->log(message);
  } catch (...) {
    // A listener's fault must not undo the work that it was told of.
  }
}

}  // namespace kernelry
