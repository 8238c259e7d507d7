#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <variant>

#include <kernelry/source.hpp>
#include <kernelry/tensor.hpp>

namespace kernelry {

/// A number, kept exactly until a launch checks it against its parameter's range.
struct Scalar {
  Scalar() = default;
  Scalar(std::signed_integral auto number) : value(static_cast<std::int64_t>(number)) {}
  Scalar(std::unsigned_integral auto number) : value(static_cast<std::uint64_t>(number)) {}
  Scalar(std::floating_point auto number) : value(static_cast<double>(number)) {}

  std::variant<std::int64_t, std::uint64_t, double> value;
};

/// A borrowed launch argument. A struct, array or complex parameter takes either its numbers in order,
/// as a range of Scalar, or a C++ object of the same layout, with int64_t for index_t.
struct KernelArgument {
  KernelArgument(const Tensor& tensor) : value(&tensor) {}
  template <class T>
  KernelArgument(const T& argument) {
    if constexpr (std::is_convertible_v<T, Scalar>) {
      value = Scalar(argument);
    } else if constexpr (std::is_convertible_v<const T&, std::span<const Scalar>>) {
      value = std::span<const Scalar>(argument);
    } else {
      static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>,
                    "a kernel takes tensors, numbers, ranges of kr::Scalar and plain structs");
      value = std::span<const std::byte>(std::as_bytes(std::span(&argument, 1)));
    }
  }

  std::variant<const Tensor*, Scalar, std::span<const Scalar>, std::span<const std::byte>> value;
};

/// A launch's size in threads. It is rounded up to whole groups, and the extra threads run.
struct Items {
  Items(std::int64_t x, std::int64_t y = 1, std::int64_t z = 1) : count{x, y, z} {}
  Dim3 count;
};

/// A launch's size in workgroups.
struct Groups {
  Groups(std::int64_t x, std::int64_t y = 1, std::int64_t z = 1) : count{x, y, z} {}
  Dim3 count;
};

/// The struct only ever grows at its end.
struct LaunchConfig {
  std::variant<Items, Groups> size;
  /// Bytes of shared memory on top of the source's, for a native kernel.
  std::size_t dynamic_shared_memory = 0;
  /// Workgroups in a thread-block cluster, for a native CUDA kernel.
  Dim3 cluster_size;
};

namespace detail {
class KernelState;
}

/// A kernel compiled for one device. Copies share it, and any thread may launch it.
class KERNELRY_API Kernel {
public:
  /// Compiles a source that is not registered, or finds it in the caches. `T` stands for the dtype.
  Kernel(const KernelSource& source, Device device, DType dtype = DType::f32);

  Device device() const;
  Dim3 workgroup_size() const;

  /// Checks the arguments against the kernel's signature, and queues it on device().queue().
  void launch(const LaunchConfig& config, std::span<const KernelArgument> arguments) const;

  template <class... Arguments>
  void launch(std::variant<Items, Groups> size, const Arguments&... arguments) const {
    const std::array<KernelArgument, sizeof...(Arguments)> list{KernelArgument(arguments)...};
    launch(LaunchConfig{size}, std::span<const KernelArgument>(list));
  }

private:
  friend detail::KernelState;
  explicit Kernel(std::shared_ptr<detail::KernelState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::KernelState> state_;
};

}  // namespace kernelry
