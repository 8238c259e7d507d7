#pragma once

#include <compare>
#include <concepts>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include <kernelry/kernel.hpp>

namespace kernelry {

struct KernelId {
  std::string module;
  std::string operation;
  DType dtype = DType::f32;
  std::string variant;

  friend auto operator<=>(const KernelId&, const KernelId&) = default;  // NOLINT(modernize-use-nullptr)
};

/// As "linalg_gemm_f32" or "fft_fft2d_c64__batched".
KERNELRY_API std::string to_string(const KernelId& id);

/// What a kernel's CPU implementation is called with. Asking for an argument as the wrong kind is
/// invalid_argument.
class KERNELRY_API HostCall {
public:
  HostCall(Dim3 items, std::span<const KernelArgument> arguments) : items_(items), arguments_(arguments) {}

  /// The launch's size in threads. Items are not rounded up.
  Dim3 items() const { return items_; }
  std::span<const KernelArgument> arguments() const { return arguments_; }
  const Tensor& tensor(std::size_t position) const;
  template <class T>
  T number(std::size_t position) const {
    if constexpr (std::is_integral_v<T>)
      require_integer(position, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
    return std::visit([](auto value) { return static_cast<T>(value); }, scalar(position).value);
  }

private:
  const Scalar& scalar(std::size_t position) const;
  void require_integer(std::size_t position, std::int64_t least, std::uint64_t most) const;

  Dim3 items_;
  std::span<const KernelArgument> arguments_;
};

using HostForm = std::function<void(const HostCall&)>;

namespace detail {
KERNELRY_API void register_function(const KernelId& id, HostForm function, bool keeps_fault);
}

/// Adds a source to the id, which holds one for each language. A second, different one is invalid_argument.
/// Registering compiles nothing and starts no driver.
KERNELRY_API void register_kernel(const KernelId& id, KernelSource source);
/// Gives the id a C++ function, which `cpu` runs in place of a portable source.
template <std::invocable<const HostCall&> Function>
void register_kernel(const KernelId& id, Function function) {
  // It is a template because Clang 15 fails on trying a source in braces as a std::function.
  detail::register_function(id, std::move(function), false);
}

/// Registers at start-up: `const kr::Registration saxpy{{"mylib", "saxpy"}, {.source = text}};`
/// Nothing can catch an error there, so get_kernel raises it.
struct KERNELRY_API Registration {
  Registration(const KernelId& id, KernelSource source);
  template <std::invocable<const HostCall&> Function>
  Registration(const KernelId& id, Function function) {
    detail::register_function(id, std::move(function), true);
  }
};

KERNELRY_API bool has_kernel(const KernelId& id);
/// Whether the id has a source or function of a kind that the device runs.
KERNELRY_API bool has_kernel(const KernelId& id, Device device);
/// Sorted, built-in ones among them.
KERNELRY_API std::vector<KernelId> list_kernels();
/// The id that prints as the name. Throws kernel_not_found.
KERNELRY_API KernelId find_kernel(std::string_view name);
/// Throws kernel_not_found.
KERNELRY_API std::vector<KernelSource> kernel_sources(const KernelId& id);

/// Changes to a registered source. The struct only ever grows at its end.
struct KernelOptions {
  /// Added to the source's, and replacing those of the same name.
  Defines defines;
  std::optional<Dim3> workgroup_size;

  friend bool operator==(const KernelOptions&, const KernelOptions&) = default;
};

/// Takes a binary that the device loads, else its own language, else the portable source, passing over
/// those whose requirements it does not meet. Throws kernel_not_found or backend_not_supported.
KERNELRY_API Kernel get_kernel(const KernelId& id, Device device, const KernelOptions& options = {});

}  // namespace kernelry
