#include "runtime/cache/program_cache.hpp"

#include <chrono>
#include <set>

#include <kernelry/extend/recently_used.hpp>

#include "backends/lowering.hpp"
#include "core/settings.hpp"
#include "runtime/cache/includes.hpp"
#include "runtime/cache/precompiled.hpp"
#include "runtime/cache/serial.hpp"
#include "runtime/cache/use_record.hpp"
#include "runtime/device/process.hpp"
#include "runtime/device/self_check.hpp"
#include "runtime/trace/counters.hpp"
#include "runtime/trace/trace.hpp"

namespace kernelry {
namespace {

using detail::DeviceState;

struct Slot {
  explicit Slot(DeviceState& device) : device(device) {}
  ~Slot() {
    if (!program || device.is_cpu()) return;
    const backend::Kernel* unloaded = program.release();
    if (process::may_release()) device.pool().after_queued_work([unloaded] { delete unloaded; });
  }

  DeviceState& device;
  std::mutex compiling;
  std::unique_ptr<backend::Kernel> program;
};

struct HashOfKey {
  std::size_t operator()(const disk_cache::Key& key) const { return key.low; }
};

/// `library` stands for the code outside the source, which cannot change within a process.
disk_cache::Key key_for(std::string_view device, const Target& target, const ProgramRequest& request,
                        disk_cache::Key library = {}) {
  serial::Writer description;
  description(device, target, library.high, library.low, request.source, request.dtype, request.wide_index);
  return disk_cache::key_of(description.bytes);
}

class Stopwatch {
public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start_).count();
  }

private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

std::unique_ptr<backend::Kernel> load(DeviceState& device, const disk_cache::Key& key,
                                      const ProgramRequest& request) {
  const std::optional<std::string> entry = disk_cache::read(key);
  if (!entry) return nullptr;
  try {
    Signature signature;
    std::string_view binary;
    serial::Reader read(*entry);
    read(signature, binary);
    return device.driver().load(signature, request.source.language == Language::portable, binary);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::device_lost) throw;
    log_message(formatted("the cached {} is refused by {}: {}", request.name, device.name(), error.what()));
    return nullptr;
  }
}

/// Once in a process, and before such a kernel is cached, so a cached one needs no check.
void check_assumptions(DeviceState& device, const Signature& signature) {
  const Target& target = device.driver().target;
  if (!signature.uses_tiles || target.language != Language::glsl || !target.is_nvidia) return;
  static std::recursive_mutex& mutex = *new std::recursive_mutex;
  static auto& checked = *new std::set<const DeviceState*>;
  const std::lock_guard lock(mutex);
  // The check's own kernels come here too.
  if (!checked.insert(&device).second) return;
  try {
    check_fragment_layout(device.handle());
  } catch (...) {
    checked.erase(&device);
    throw;
  }
}

void store(const disk_cache::Key& key, const backend::Kernel& program) {
  try {
    const std::string binary = program.binary();
    serial::Writer entry;
    entry(program.signature, binary);
    if (!binary.empty()) disk_cache::write(key, entry.bytes);
  } catch (const Error& error) {
    log_message(formatted("the driver gives no binary to cache: {}", error.what()));
  }
}

}  // namespace

std::optional<disk_cache::Key> disk_key(const DeviceState& device, const ProgramRequest& request) {
  const std::string identity = device.driver().identity();
  if (identity.empty() || backend::includes_files(request.source) || !disk_cache::is_enabled()) return {};
  return key_for(identity, device.driver().target, request, library_digest(request.source));
}

std::unique_ptr<backend::Kernel> load_or_compile(DeviceState& device, const ProgramRequest& request) {
  const Stopwatch stopwatch;
  const auto log = [&](const char* action) {
    const double milliseconds = stopwatch.milliseconds();
    log_message(formatted("{} {} for {} in {:.2f} ms", action, request.name, device.name(), milliseconds));
  };
  const std::optional<disk_cache::Key> key = disk_key(device, request);
  if (std::unique_ptr<backend::Kernel> stored = key ? load(device, *key, request) : nullptr) {
    ++counters.disk_hits;
    log("loaded");
    return stored;
  }
  std::unique_ptr<backend::Kernel> program = load_precompiled(device, request);
  const bool is_precompiled = program != nullptr;
  if (!is_precompiled) {
    const detail::Span span(nullptr, request.name, "compile", 0);
    program = device.driver().compile(request.source, request.dtype, request.wide_index);
    ++counters.compilations;
    check_assumptions(device, program->signature);
  }
  if (key) store(*key, *program);
  log(is_precompiled ? "took the precompiled" : "compiled");
  return program;
}

Program find_program(DeviceState& device, const ProgramRequest& request) {
  static auto& programs = *new RecentlyUsed<disk_cache::Key, Slot, HashOfKey>;
  device.start();
  const disk_cache::Key key = key_for(device.name(), device.driver().target, request);
  const std::shared_ptr<Slot> slot = programs.get(key, [&] { return std::make_shared<Slot>(device); });
  const std::lock_guard lock(slot->compiling);
  if (slot->program) {
    ++counters.memory_hits;
  } else {
    std::unique_ptr<backend::Kernel> program = load_or_compile(device, request);
    record_use(device, request);
    slot->program = std::move(program);
  }
  return {slot, slot->program.get()};
}

}  // namespace kernelry
