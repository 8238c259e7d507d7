// Typed dispatch. An operation is a type with an Input, an Output and static `run` overloads:
//
//   struct Saxpy {
//     struct Input { float a; std::span<const float> x, y; };
//     using Output = std::vector<float>;
//     static Output run(kr::Cpu&, const Input&);
//     static Output run(kr::Gpu&, const Input&);
//   };
//   auto result = kr::Device::best().run<Saxpy>({2.0f, x, y});
#pragma once

#include <concepts>
#include <cstdint>
#include <typeinfo>

#include <kernelry/device.hpp>
#include <kernelry/error.hpp>

namespace kernelry {

/// Each is the device that an overload of `run` is to use.
struct Cpu : Device {};
struct Gpu : Device {};
struct Cuda : Gpu {};
struct Hip : Gpu {};
struct Vulkan : Gpu {};
struct OpenCl : Gpu {};

template <class Operation, class Context>
concept RunsOn = requires(Context& context, const typename Operation::Input& input) {
  { Operation::run(context, input) } -> std::same_as<typename Operation::Output>;
};

/// It has a CPU implementation at least.
template <class Operation>
concept Dispatchable = RunsOn<Operation, Cpu>;

namespace detail {

/// Watches an operation's GPU form, and decides whether its CPU implementation may stand in.
class KERNELRY_API GpuAttempt {
public:
  GpuAttempt(const std::type_info& operation, Device device);
  ~GpuAttempt();
  GpuAttempt(const GpuAttempt&) = delete;
  GpuAttempt& operator=(const GpuAttempt&) = delete;

  /// Whether the error says that the device cannot do it, and only tensors of its own have been written.
  bool allows_fallback(const Error& error) const;
  /// Counts and logs the fallback; throws in strict mode.
  void fall_back(const Error& cause) const;

private:
  const std::type_info& operation_;
  Device device_;
  std::uint64_t outer_attempt_;
  std::uint64_t outer_oldest_written_;
};

template <class Operation>
typename Operation::Output run_on_cpu(const typename Operation::Input& input) {
  Cpu cpu{Device::cpu()};
  return Operation::run(cpu, input);
}

template <class Operation, class Context>
typename Operation::Output run_on_gpu(Device device, const typename Operation::Input& input) {
  const GpuAttempt attempt(typeid(Operation), device);
  if constexpr (RunsOn<Operation, Context>) {
    try {
      Context context{{device}};
      return Operation::run(context, input);
    } catch (const Error& error) {
      if (!attempt.allows_fallback(error)) throw;
      attempt.fall_back(error);
    }
  } else {
    static_assert(
        !requires(Context & context) { Operation::run(context, input); },
        "every overload of an operation's `run` must return its Output");
    attempt.fall_back(Error(ErrorCode::backend_not_supported, "it has no form for this back end"));
  }
  return run_on_cpu<Operation>(input);
}

}  // namespace detail

template <class Operation>
typename Operation::Output Device::run(const typename Operation::Input& input) const {
  static_assert(Dispatchable<Operation>, "an operation needs `static Output run(kr::Cpu&, const Input&)`");
  switch (backend()) {
    case Backend::cuda: return detail::run_on_gpu<Operation, Cuda>(*this, input);
    case Backend::hip: return detail::run_on_gpu<Operation, Hip>(*this, input);
    case Backend::vulkan: return detail::run_on_gpu<Operation, Vulkan>(*this, input);
    case Backend::opencl: return detail::run_on_gpu<Operation, OpenCl>(*this, input);
    case Backend::cpu: break;
  }
  return detail::run_on_cpu<Operation>(input);
}

}  // namespace kernelry
