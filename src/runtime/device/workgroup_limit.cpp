#include <algorithm>
#include <bit>

#include <kernelry/extend/hardware.hpp>

#include "core/append_only_map.hpp"
#include "core/format.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "runtime/device/device_state.hpp"

namespace kernelry {
namespace {

/// It wants more registers than a GPU gives a thread, so no kernel's limit is lower.
constexpr const char* greedy = R"(
kernel greedy(inout f32 x[]) {
  f32 held[256];
#pragma unroll
  for (i32 i = 0; i < length(held); ++i) held[i] = x[i * GROUP_SIZE + local_index()];
  const f32 total = group_sum(held[0]);
#pragma unroll
  for (i32 i = 0; i < length(held); ++i) x[i * GROUP_SIZE + local_index()] = held[i] * total;
})";

bool takes(backend::Device& driver, int threads) {
  try {
    // Registers set no limit on a CPU, whose compiler is slow.
    driver.compile({.source = driver.properties.is_gpu ? greedy : "kernel greedy(out f32 x[]) { x[0] = 0; }",
                    .workgroup_size = {threads}},
                   DType::f32, false);
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::backend_not_supported) throw;
    return false;
  }
}

int find_limit(detail::DeviceState& device) {
  device.start();
  backend::Device& driver = device.driver();
  const auto most =
      static_cast<int>(std::bit_floor<unsigned>(std::min(driver.properties.max_workgroup_size, 1024)));
  const disk_cache::Key key = disk_cache::key_of(formatted("workgroup limit {} {}", most, driver.identity()));
  const std::optional<std::string> record = disk_cache::is_enabled() ? disk_cache::read(key) : std::nullopt;
  for (int threads = most; threads > 0; threads /= 2) {
    if (record == std::to_string(threads)) return threads;
  }
  int threads = most;
  while (threads > 1 && !takes(driver, threads)) threads /= 2;
  if (disk_cache::is_enabled()) disk_cache::write(key, std::to_string(threads));
  return threads;
}

}  // namespace

int workgroup_limit(Device device) {
  detail::DeviceState& state = detail::DeviceState::of(device);
  if (state.kind() != Backend::opencl || state.driver().target.is_nvidia)
    return state.driver().properties.max_workgroup_size;
  static constinit AppendOnlyMap<Device, int, 1> limits;
  const int* known = limits.find(0, device);
  return known ? *known : limits.add(0, device, find_limit(state));
}

int group_size(Device device, int wanted) {
  return std::min<int>(wanted, std::bit_floor<unsigned>(workgroup_limit(device)));
}

}  // namespace kernelry
