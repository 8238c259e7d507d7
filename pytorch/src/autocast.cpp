// torch.autocast, with PyTorch's own lists of operators.
#include <ATen/autocast_mode.h>
#include <torch/library.h>

#include "operators.hpp"

namespace kernelry::pytorch {
namespace {

constexpr c10::DispatchKey autocast_key = c10::DispatchKey::AutocastPrivateUse1;

/// It changes the arguments of one call.
using Policy = void (*)(const c10::FunctionSchema& schema, std::span<c10::IValue> arguments);

bool is_eligible(const c10::IValue& argument) {
  return argument.isTensor() && at::autocast::is_eligible(argument.toTensor(), device_type);
}

void cast_all(at::ScalarType type, std::span<c10::IValue> arguments) {
  for (c10::IValue& argument : arguments) {
    if (argument.isTensor()) argument = at::autocast::cached_cast(type, argument.toTensor(), device_type);
    if (argument.isTensorList())
      argument = at::autocast::cached_cast(type, at::TensorList(argument.toTensorVector()), device_type);
  }
}

void to_narrow(const c10::FunctionSchema&, std::span<c10::IValue> arguments) {
  cast_all(at::autocast::get_autocast_dtype(device_type), arguments);
}

void to_f32(const c10::FunctionSchema&, std::span<c10::IValue> arguments) { cast_all(at::kFloat, arguments); }

void into_f32(const c10::FunctionSchema& schema, std::span<c10::IValue> arguments) {
  c10::IValue& type = arguments[schema.argumentIndexWithName("dtype").value_or(0)];
  if (is_eligible(arguments[0]) && type.isNone()) type = at::kFloat;
}

void to_widest(const c10::FunctionSchema& schema, std::span<c10::IValue> arguments) {
  const bool has_f32 = std::ranges::any_of(arguments, [](const c10::IValue& argument) {
    return is_eligible(argument) && argument.toTensor().scalar_type() == at::kFloat;
  });
  (has_f32 ? to_f32 : to_narrow)(schema, arguments);
}

void follow(Policy policy, const std::string& name, const std::string& overload) {
  const auto call = [policy](const c10::OperatorHandle& op, Stack& stack) {
    const c10::impl::ExcludeDispatchKeyGuard below(autocast_key);
    policy(op.schema(), arguments_of(op, stack));
    op.callBoxed(stack);
  };
  implement(overload.empty() ? name : name + '.' + overload, call, Refused::raises, autocast_key);
}

#define KERNELRY_FOLLOW(name, ...) follow(policy, #name, #__VA_ARGS__);

[[maybe_unused]] const bool registers_policies = [] {
  Policy policy = to_narrow;
  AT_FORALL_LOWER_PRECISION_FP(KERNELRY_FOLLOW)
  policy = to_f32;
  AT_FORALL_FP32(KERNELRY_FOLLOW)
  KERNELRY_FOLLOW(binary_cross_entropy)
  policy = into_f32;
  AT_FORALL_FP32_SET_OPT_DTYPE(KERNELRY_FOLLOW)
  policy = to_widest;
  AT_FORALL_PROMOTE(KERNELRY_FOLLOW)
  return true;
}();

TORCH_LIBRARY_IMPL(_, AutocastPrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFallthrough());
}

}  // namespace
}  // namespace kernelry::pytorch
