// Finds each back end's devices, the first time that one of them is asked for.
#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "backends/cpu/cpu.hpp"
#include "backends/cuda/cuda.hpp"
#include "backends/hip/hip.hpp"
#include "backends/opencl/opencl.hpp"
#include "backends/vulkan/vulkan.hpp"
#include "core/format.hpp"
#include "core/settings.hpp"
#include "platform/processes.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/device/process.hpp"
#include "runtime/device/queue_state.hpp"
#include "runtime/device/self_check.hpp"

namespace kernelry {
namespace {

using detail::DeviceState;

constexpr std::array by_preference{Backend::cuda, Backend::hip, Backend::vulkan, Backend::opencl,
                                   Backend::cpu};

backend::Discovery ask_driver(Backend kind) {
  switch (kind) {
    case Backend::cpu: return cpu::discover();
    case Backend::cuda: return cuda::discover();
    case Backend::hip: return hip::discover();
    case Backend::vulkan: return vulkan::discover();
    case Backend::opencl: return opencl::discover();
  }
  fail(ErrorCode::invalid_argument, "{} is not a back end", static_cast<int>(kind));
}

BackendStatus discover(Backend kind) {
  BackendStatus status{kind};
  backend::Discovery found;
  found.attempt([&] { found = ask_driver(kind); });
  // So that "opencl" means a real GPU wherever there is one.
  std::stable_partition(found.devices.begin(), found.devices.end(),
                        [](const auto& device) { return device->properties.is_gpu; });
  for (auto& driver : found.devices) {
    const int index = static_cast<int>(status.devices.size());
    status.devices.push_back((new DeviceState(kind, index, std::move(driver)))->handle());
  }
  if (status.devices.empty() && found.problems.empty())
    found.problems.emplace_back("the driver has no device");
  status.problem = joined(found.problems, "; ");
  return status;
}

void hold_cpu_pool_across_forks() {
  const auto lock = [] { DeviceState::of(Device::cpu()).pool().mutex().lock(); };
  const auto unlock = [] { DeviceState::of(Device::cpu()).pool().mutex().unlock(); };
  platform::on_fork({lock, unlock, unlock});
}

const BackendStatus& status_of(Backend kind) {
  static std::array<std::once_flag, by_preference.size()> once;
  static std::array<const BackendStatus*, by_preference.size()> statuses;
  const auto slot = static_cast<std::size_t>(kind);
  if (kind != Backend::cpu) process::require_not_forked();
  // A malformed environment is reported here, not as a missing device.
  threads_setting();
  std::call_once(once[slot], [&] {
    statuses[slot] = new BackendStatus(discover(kind));
    if (kind == Backend::cpu) {
      hold_cpu_pool_across_forks();
    } else if (!statuses[slot]->devices.empty()) {
      process::driver_started(&detail::QueueState::drain_software_devices);
    }
  });
  return *statuses[slot];
}

bool is_usable(Device device) {
  try {
    DeviceState& state = DeviceState::of(device);
    if (const std::string missing = state.driver().missing_compiler(); !missing.empty())
      throw Error(ErrorCode::backend_not_available, missing);
    state.start();
    // The other back ends have been tested on hardware.
    if (device.backend() == Backend::hip) run_self_check(device);
    return true;
  } catch (const Error& error) {
    log_message(formatted("{} is passed over: {}", device, error.what()));
    return false;
  }
}

bool is_discrete(Device device) {
  return device.properties().is_gpu && !DeviceState::of(device).driver().is_integrated;
}

Device first_usable_gpu_or_cpu() {
  for (const bool discrete : {true, false}) {
    for (const Backend kind : by_preference) {
      for (const Device device : status_of(kind).devices) {
        if (device.properties().is_gpu && is_discrete(device) == discrete && is_usable(device)) return device;
      }
    }
  }
  return Device::cpu();
}

std::pair<Backend, std::optional<std::size_t>> parse_device(std::string_view name) {
  const std::string_view prefix = name.substr(0, name.find(':'));
  const auto kind = std::find_if(by_preference.begin(), by_preference.end(),
                                 [&](Backend other) { return to_string(other) == prefix; });
  std::optional<std::size_t> index;
  bool is_valid = kind != by_preference.end();
  if (is_valid && prefix.size() < name.size()) {
    const char* last = name.data() + name.size();
    const auto [end, error] = std::from_chars(name.data() + prefix.size() + 1, last, index.emplace());
    is_valid = error == std::errc() && end == last;
  }
  if (!is_valid) {
    fail(ErrorCode::invalid_argument,
         "'{}' is not a device: use one of {}, with or without a number, as cuda:0", name,
         joined(by_preference));
  }
  return {*kind, index};
}

}  // namespace

Device Device::cpu() {
  static const Device device = status_of(Backend::cpu).devices.front();
  return device;
}

Device Device::best() {
  const std::string chosen = environment("KERNELRY_DEVICE");
  if (chosen.empty()) {
    static const Device device = first_usable_gpu_or_cpu();
    return device;
  }
  try {
    return open(chosen);
  } catch (const Error& error) {
    fail(error.code(), "KERNELRY_DEVICE: {}", error.what());
  }
}

Device Device::open(std::string_view name) {
  const auto [kind, number] = parse_device(name);
  const BackendStatus& status = status_of(kind);
  if (status.devices.empty()) {
    fail(ErrorCode::backend_not_available, "{} is not available: {}", name, status.problem);
  }
  const auto discrete = std::find_if(status.devices.begin(), status.devices.end(), is_discrete);
  const std::size_t index = number.value_or(discrete == status.devices.end() ? 0 : discrete->index());
  if (index >= status.devices.size()) {
    fail(ErrorCode::backend_not_available, "{} is not available: there is only {}", name,
         joined(status.devices));
  }
  status.devices[index].state_->start();
  return status.devices[index];
}

std::vector<Device> Device::all() {
  std::vector<Device> devices;
  for (const BackendStatus& status : backend_statuses()) {
    devices.insert(devices.end(), status.devices.begin(), status.devices.end());
  }
  return devices;
}

std::vector<BackendStatus> backend_statuses() {
  std::vector<BackendStatus> statuses;
  for (const Backend kind : by_preference) {
    if (kind != Backend::cpu && process::forked()) {
      statuses.push_back({.backend = kind, .problem = "a driver had started before this process was forked"});
      continue;
    }
    BackendStatus& status = statuses.emplace_back(status_of(kind));
    for (const Device device : status.devices) {
      const std::string missing = DeviceState::of(device).driver().missing_compiler();
      if (status.problem.find(missing) == std::string::npos)
        status.problem += (status.problem.empty() ? "" : "; ") + missing;
    }
  }
  return statuses;
}

}  // namespace kernelry
