#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <kernelry/dtype.hpp>
#include <kernelry/source.hpp>

namespace kernelry {

/// The numbers are fixed: the C ABI uses them.
enum class Backend { cpu, cuda, hip, vulkan, opencl };

KERNELRY_API std::string_view to_string(Backend backend);

/// The struct only ever grows at its end.
struct DeviceProperties {
  std::string name;
  std::string vendor;
  std::string driver;
  /// False for the CPU and for software OpenCL and Vulkan devices.
  bool is_gpu = false;
  std::size_t memory = 0;
  std::size_t max_allocation = 0;
  int compute_units = 1;
  int max_workgroup_size = 1;
  /// The most that one workgroup may use, in bytes.
  std::size_t shared_memory = 0;
  int subgroup_size = 1;
  bool has_f64 = false;
  bool has_tensor_cores = false;
  /// The iterations that all the loops of one thread may take together; 0 for no limit.
  std::int64_t loop_limit = 0;
};

class Queue;
namespace detail {
class DeviceState;
}

/// A handle to a device. It is cheap to copy, and stays valid until the process ends.
class KERNELRY_API Device {
public:
  /// KERNELRY_DEVICE if it is set, else the first real GPU whose compiler is present, else the CPU.
  static Device best();
  static Device cpu();
  /// Opens "cuda:1", "vulkan" or "cpu", or throws the reason that it cannot.
  static Device open(std::string_view name);
  /// Every device that opens, GPU back ends first.
  static std::vector<Device> all();

  Backend backend() const;
  int index() const;
  bool is_cpu() const { return backend() == Backend::cpu; }
  const DeviceProperties& properties() const;
  /// Whether kernels on this device can compute on the dtype.
  bool supports(DType dtype) const;

  /// The queue that this thread's work goes to: the innermost QueueScope's, else the default one.
  Queue queue() const;
  Queue default_queue() const;
  /// Waits for queue(), and raises an error that its kernels reported.
  void synchronize() const;
  /// Waits for the work that may still use the pool's unused memory, and gives that memory back.
  void trim_memory() const;

  /// Typed dispatch: see dispatch.hpp.
  template <class Operation>
  typename Operation::Output run(const typename Operation::Input& input) const;

  friend bool operator==(const Device&, const Device&) = default;

private:
  friend detail::DeviceState;
  explicit Device(detail::DeviceState* state) : state_(state) {}

  detail::DeviceState* state_;
};

/// As "cuda:0" or "cpu".
KERNELRY_API std::string to_string(const Device& device);

struct BackendStatus {
  Backend backend;
  std::vector<Device> devices;
  /// Why devices are missing; empty if none is.
  std::string problem;
};

/// Starts every driver, and tells what it found.
KERNELRY_API std::vector<BackendStatus> backend_statuses();

}  // namespace kernelry
