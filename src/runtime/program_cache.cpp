#include "runtime/program_cache.hpp"

#include <chrono>

#include "backends/lowering.hpp"
#include "core/embedded.hpp"
#include "core/settings.hpp"
#include "runtime/append_only_map.hpp"
#include "runtime/counters.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/serial.hpp"
#include "runtime/trace.hpp"

namespace kernelry {
namespace {

using detail::DeviceState;

struct Slot {
  std::mutex compiling;
  std::atomic<const backend::Kernel*> program = nullptr;
};

constinit AppendOnlyMap<disk_cache::Key, Slot, 1024> programs;

disk_cache::Key key_for(std::string_view device, const Target& target, const ProgramRequest& request) {
  serial::Writer description;
  description(device, target, embedded_digest(), request.source, request.dtype, request.wide_index);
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

std::unique_ptr<backend::Kernel> load_or_compile(DeviceState& device, const ProgramRequest& request) {
  const Stopwatch stopwatch;
  backend::Device& driver = device.driver();
  const std::string identity = driver.identity();
  const bool uses_disk =
      !identity.empty() && !backend::includes_files(request.source) && disk_cache::is_enabled();
  const disk_cache::Key key = key_for(identity, driver.target, request);

  std::unique_ptr<backend::Kernel> program = uses_disk ? load(device, key, request) : nullptr;
  const bool is_hit = program != nullptr;
  if (!is_hit) {
    const detail::Span span(nullptr, request.name, "compile", 0);
    program = driver.compile(request.source, request.dtype, request.wide_index);
    if (uses_disk) store(key, *program);
  }
  ++(is_hit ? counters.disk_hits : counters.compilations);
  const double milliseconds = stopwatch.milliseconds();
  log_message(formatted("{} {} for {} in {:.2f} ms", is_hit ? "loaded" : "compiled", request.name,
                        device.name(), milliseconds));
  return program;
}

const backend::Kernel& find_program(DeviceState& device, const ProgramRequest& request) {
  device.start();
  const disk_cache::Key key = key_for(device.name(), device.driver().target, request);
  Slot* slot = programs.find(key.low, key);
  if (!slot) slot = &programs.add(key.low, key);
  if (!slot->program) {
    const std::lock_guard lock(slot->compiling);
    if (!slot->program) return *(slot->program = load_or_compile(device, request).release());
  }
  ++counters.memory_hits;
  return *slot->program;
}

}  // namespace kernelry
