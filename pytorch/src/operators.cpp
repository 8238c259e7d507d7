#include "operators.hpp"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/native/CPUFallback.h>
#include <torch/library.h>

#include "generator.hpp"

namespace kernelry::pytorch {
namespace {

class BoxedKernel final : public c10::OperatorKernel {
public:
  BoxedKernel(BoxedFunction function, Refused refused) : function_(std::move(function)), refused_(refused) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet, Stack* stack) const {
    try {
      function_(op, *stack);
    } catch (const Error& error) {
      const bool is_refusal =
          error.code() == ErrorCode::invalid_argument || error.code() == ErrorCode::unsupported_dtype;
      if (!is_refusal || refused_ == Refused::raises) raise_in_torch(error);
      run_on_cpu(op, *stack, error.what());
    }
  }

private:
  BoxedFunction function_;
  Refused refused_;
};

/// It never ends, so that operators still work while the process does.
torch::Library& library(const char* space, c10::DispatchKey key) {
  return *new torch::Library(torch::Library::IMPL, space, key, __FILE__, __LINE__);
}

std::mutex counts_mutex;
std::map<std::string, std::int64_t> counts;

void count_fallback(const std::string& name, Device device, std::string_view reason) {
  translating_errors([&] { report_fallback(name, device, reason); });
  std::unique_lock lock(counts_mutex);
  if (++counts[name] > 1) return;
  lock.unlock();
  TORCH_WARN(name, " runs on the CPU, and not on the device kernelry: ", reason);
}

/// The CPU would take tensors from anywhere, where a device takes from the host only numbers and indices.
c10::DeviceIndex common_device(const c10::OperatorHandle& op, std::span<c10::IValue> arguments) {
  std::optional<c10::Device> common;
  for (const c10::IValue& argument : arguments) {
    std::vector<at::Tensor> tensors;
    if (argument.isTensor()) tensors = {argument.toTensor()};
    if (argument.isTensorList()) tensors = argument.toTensorVector();
    for (const at::Tensor& tensor : tensors) {
      if (!tensor.defined() || (tensor.is_cpu() && (tensor.dim() == 0 || tensor.scalar_type() == at::kLong)))
        continue;
      TORCH_CHECK(common.value_or(tensor.device()) == tensor.device(),
                  "Expected all tensors to be on the same device, but ", op.schema().name(), " found ",
                  *common, " and ", tensor.device(), "!");
      common = tensor.device();
    }
  }
  return resolved(common ? common->index() : c10::DeviceIndex{-1});
}

void run_missing(const c10::OperatorHandle& op, Stack* stack) {
  run_on_cpu(op, *stack, "it has no kernel there");
}

[[maybe_unused]] const bool registers_fallback = [] {
  library("_", c10::DispatchKey::PrivateUse1)
      .fallback(torch::CppFunction::makeFromBoxedFunction<&run_missing>());
  return true;
}();

}  // namespace

void implement(const std::string& name, BoxedFunction function, Refused refused, c10::DispatchKey key) {
  library("aten", key)
      .impl(name.c_str(), torch::CppFunction::makeFromBoxedFunctor(
                              std::make_unique<BoxedKernel>(std::move(function), refused)));
}

void run_on_cpu(const c10::OperatorHandle& op, Stack& stack, std::string_view reason) {
  const std::span arguments = arguments_of(op, stack);
  const c10::DeviceIndex index = common_device(op, arguments);
  for (c10::IValue& argument : arguments) {
    if (argument.isGenerator())
      argument = at::detail::createCPUGenerator(take_offsets(argument.toGenerator(), index));
  }
  // A call that fails on the CPU too was no fallback, so outside strict mode it is counted afterwards.
  const std::string name = toString(op.operator_name());
  if (settings().strict) count_fallback(name, devices()[index], reason);
  at::native::cpu_fallback(op, &stack, true);
  count_fallback(name, devices()[index], reason);
}

std::map<std::string, std::int64_t> fallback_counts() {
  const std::lock_guard lock(counts_mutex);
  return counts;
}

}  // namespace kernelry::pytorch
