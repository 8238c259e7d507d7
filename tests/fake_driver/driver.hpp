// Stands in for the CUDA driver and the HIP runtime. Its memory is the host's, and its kernels do nothing.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

namespace kernelry::fake {

/// The first has wavefronts of 64 on HIP, and the others of 32.
inline constexpr std::array architectures{"gfx90a:sramecc+:xnack-", "gfx1100", "gfx1100"};

struct Launch {
  int device;
  std::string kernel;
  unsigned groups;
  unsigned threads;
};

struct State {
  /// The caller's choice, with those that were pushed after it.
  std::vector<int> devices{0};
  /// What every call of a device's work gives.
  int result = 0;
  /// As HIP keeps it, until it is asked for.
  int last_error = 0;
  int driver_version = 13000;
  int capability_major = 8;
  int integrated_device = -1;
  /// Of the last stream that was made.
  unsigned stream_flags = 0;
  int waits_for_all_work = 0;
  bool refuses_ptx = false;
  std::size_t free_bytes = 1 << 30;
  std::map<void*, std::size_t> allocations;
  std::vector<std::string> modules;
  std::vector<Launch> launches;
  /// What the last launch added to its kernel's arrays.
  unsigned dynamic_shared_memory = 0;
};

State& state();

}  // namespace kernelry::fake
