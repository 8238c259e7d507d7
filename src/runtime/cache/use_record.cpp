#include "runtime/cache/use_record.hpp"

#include <fstream>
#include <set>
#include <sstream>

#include <kernelry/cache.hpp>

#include "core/settings.hpp"
#include "platform/files.hpp"
#include "platform/utf8_path.hpp"
#include "runtime/cache/sealed.hpp"

namespace kernelry {
namespace {

// Users keep these files. If KernelSource grows, write a new version and go on reading this one.
constexpr std::string_view record_kind = "KRU1";

/// Such a source only names one of the library's kernel files, which a release may change or move.
bool is_built_in(const KernelSource& source) {
  return source.headers.empty() && source.source.starts_with("#include \"") &&
         source.source.find('\n') + 1 == source.source.size();
}

/// Each once, though many runs may have added it.
std::set<std::string> read_uses(const std::string& path) {
  std::ifstream file(platform::utf8_path(path), std::ios::binary);
  std::string bytes(record_kind.size(), '\0');
  // The rest is not read of a file that is something else.
  bytes.resize(file.read(bytes.data(), std::ssize(bytes)).gcount());
  if (!file.is_open() || file.bad()) io::fail_on(path);
  if (bytes == record_kind) bytes += (std::ostringstream() << file.rdbuf()).str();
  try {
    const std::vector<std::string_view> uses = serial::unseal(record_kind, bytes);
    return {uses.begin(), uses.end()};
  } catch (const Error& error) {
    fail(error.code(), "{} is not a whole record of a run: {}", path, error.what());
  }
}

}  // namespace

void record_use(const detail::DeviceState& device, const ProgramRequest& request) {
  const std::string path = environment("KERNELRY_RECORD");
  if (path.empty()) return;
  serial::Writer use;
  use(device.name(), request.name, request.dtype, request.wide_index, request.source);
  try {
    io::append(platform::utf8_path(path), serial::seal(record_kind, use.bytes));
  } catch (const Error& error) {
    fail(error.code(), "KERNELRY_RECORD: {}", error.what());
  }
}

std::size_t warm_cache(const std::string& record) {
  const std::set<std::string> uses = read_uses(record);
  if (!disk_cache::is_enabled())
    fail(ErrorCode::invalid_argument, "there is no disk cache to warm: set KERNELRY_CACHE_DIR");
  std::vector<std::pair<disk_cache::Key, std::string>> stored;
  for (const std::string& use : uses) {
    std::string device;
    KernelSource source;
    ProgramRequest request{source};
    serial::Reader read(use);
    read(device, request.name, request.dtype, request.wide_index, source);
    detail::DeviceState& state = detail::DeviceState::of(Device::open(device));
    const std::optional<disk_cache::Key> key = disk_key(state, request);
    if (!key) continue;
    try {
      load_or_compile(state, request);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::compile_failed || !is_built_in(source)) throw;
      log_message(formatted("{} is left out: the record is of another Kernelry", request.name));
      continue;
    }
    stored.emplace_back(*key, request.name);
  }
  // At the end, since a small cap may have pushed the first ones out again.
  for (const auto& [key, name] : stored) {
    if (disk_cache::read(key)) continue;
    fail(ErrorCode::bad_file, "{} did not stay in {}: is the folder writable, and the cap large enough?",
         name, cache_info().directory);
  }
  return stored.size();
}

}  // namespace kernelry
