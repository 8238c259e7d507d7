// Registers functions as the device's ATen operators:
//
//   const Implement products[] = {{"bmm", [](const Tensor& a, const Tensor& b) { return bmm(a, b); }}};
//
// A function takes the schema's first arguments. Its tensors and results may be PyTorch's or Kernelry's.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "bridge.hpp"

namespace kernelry::pytorch {

using Stack = torch::jit::Stack;
/// It takes the arguments off the stack only once it has the results.
using BoxedFunction = std::function<void(const c10::OperatorHandle&, Stack&)>;

/// What becomes of a call that Kernelry refuses. On the CPU it gets PyTorch's result, or PyTorch's own error.
enum class Refused { runs_on_cpu, raises };

/// The name is as "add.Tensor".
void implement(const std::string& name, BoxedFunction function, Refused refused = Refused::runs_on_cpu,
               c10::DispatchKey key = c10::DispatchKey::PrivateUse1);

/// Counted, named in a warning the first time, and an error in strict mode.
void run_on_cpu(const c10::OperatorHandle& op, Stack& stack, std::string_view reason);
std::map<std::string, std::int64_t> fallback_counts();

inline void require(bool condition, const char* reason) {
  if (!condition) throw Error(ErrorCode::invalid_argument, reason);
}

inline std::span<c10::IValue> arguments_of(const c10::OperatorHandle& op, Stack& stack) {
  return std::span(stack).last(op.schema().arguments().size());
}

namespace boxing {

template <class T>
auto unbox(const c10::IValue& value) {
  if constexpr (std::is_same_v<T, Tensor>) {
    return value.isNone() ? Tensor() : view(value.toTensor());
  } else if constexpr (std::is_same_v<T, at::Tensor>) {
    return value.isNone() ? at::Tensor() : value.toTensor();
  } else if constexpr (std::is_same_v<T, at::IntArrayRef>) {
    return value.isNone() ? at::DimVector() : value.toDimVector();
  } else if constexpr (std::is_same_v<T, Integers>) {
    return to_integers(value.toDimVector());
  } else {
    return value.to<T>();
  }
}

template <class T>
void push(Stack& stack, const T& result) {
  if constexpr (std::is_same_v<T, Tensor>) {
    stack.emplace_back(adopt(result));
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    std::apply([&](const auto&... each) { (push(stack, each), ...); }, result);
  } else {
    stack.emplace_back(result);
  }
}

template <class Result, class... Parameters>
BoxedFunction boxed(Result (*function)(Parameters...)) {
  return [function](const c10::OperatorHandle& op, Stack& stack) {
    const std::span arguments = arguments_of(op, stack);
    const Result result = [&]<std::size_t... places>(std::index_sequence<places...>) {
      return function(unbox<std::remove_cvref_t<Parameters>>(arguments[places])...);
    }
    (std::index_sequence_for<Parameters...>());
    torch::jit::drop(stack, arguments.size());
    push(stack, result);
  };
}

}  // namespace boxing

struct Implement {
  Implement(const std::string& name, auto function, Refused refused = Refused::runs_on_cpu) {
    implement(name, boxing::boxed(+function), refused);
  }
};

/// Contiguous, for a result that PyTorch gives so whatever the input's layout.
inline Tensor empty_like(const Tensor& x) { return Tensor::empty(x.shape(), x.dtype(), x.device()); }

}  // namespace kernelry::pytorch
