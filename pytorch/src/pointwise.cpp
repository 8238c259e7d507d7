#include "pointwise.hpp"

#include <ATen/MemoryOverlap.h>
#include <ATen/TensorIterator.h>

#include <cfloat>
#include <list>

#include "batch.hpp"
#include "memory.hpp"

namespace kernelry::pytorch {
namespace {

using Use = PointwisePlan::Use;
using Signature = c10::SmallVector<std::size_t, 8>;

bool is_host_number(const at::Tensor& tensor) { return tensor.dim() == 0 && tensor.is_cpu(); }

/// PyTorch refuses some numbers that a dtype cannot hold, so those beyond another limit need another plan.
std::size_t range_of(const at::Scalar& number) {
  constexpr std::array limits{127.0,      255.0,      32767.0,    65504.0,        65535.0,
                              0x1p31 - 1, 0x1p32 - 1, 0x1.fep127, 0x1.fffffep127, DBL_MAX};
  const double value = number.isComplex() ? 0 : number.toDouble();
  return 2 * (std::ranges::lower_bound(limits, value < 0 ? -1 - value : value) - limits.begin()) +
         (value < 0);
}

/// All that PyTorch's checks and choice of dtypes, or the table's of an expression, may depend on.
std::size_t kind_of(const c10::IValue& argument) {
  if (argument.isTensor() && argument.toTensor().defined()) {
    const at::Tensor& tensor = argument.toTensor();
    const int priority =
        tensor.dim() > 0 ? 0 : 1 + tensor.is_cpu() + tensor.unsafeGetTensorImpl()->is_wrapped_number();
    return 256 * (1 + priority) + static_cast<std::size_t>(tensor.scalar_type());
  }
  if (argument.isString()) return std::hash<std::string_view>()(argument.toStringView());
  if (argument.isBool()) return 64 + argument.toBool();
  if (!argument.isScalar()) return 0;
  return 4096 * (1 + range_of(argument.toScalar())) + static_cast<std::size_t>(argument.toScalar().type());
}

void add_number(c10::SmallVector<Scalar, 4>& numbers, const c10::IValue& argument, Use use) {
  const at::Scalar number = argument.isTensor() ? argument.toTensor().item() : argument.toScalar();
  if (use == Use::complex) {
    numbers.append({number.toComplexDouble().real(), number.toComplexDouble().imag()});
  } else if (use == Use::real) {
    numbers.push_back(number.toDouble());
  } else {
    numbers.push_back(number.type() == at::kUInt64 ? static_cast<std::int64_t>(number.toUInt64())
                                                   : number.toLong());
  }
}

using Operands = c10::SmallVector<const at::Tensor*, 4>;

/// The usual case, whose result needs no TensorIterator.
bool are_alike(const Operands& inputs, const at::Tensor& out) {
  const auto is_like_first = [&](const at::Tensor* it) { return lie_alike(*it, *inputs[0]); };
  return !inputs.empty() && std::ranges::all_of(inputs, is_like_first) &&
         (!out.defined() || is_like_first(&out));
}

at::TensorIterator iterate(const Operands& inputs, const at::Tensor& out, at::ScalarType result,
                           bool is_in_place, bool only_fills) {
  at::TensorIteratorConfig config;
  config.check_all_same_dtype(false)
      .set_check_mem_overlap(!only_fills)
      .resize_outputs(!is_in_place)
      .add_output(out);
  if (!out.defined()) config.declare_static_dtype(result);
  for (const at::Tensor* input : inputs) config.add_const_input(*input);
  return config.build();
}

/// With the iterator's dims, which it has merged where it could.
Tensor walked(const at::TensorIterator& iterator, int operand) {
  const DType dtype = to_dtype(iterator.dtype(operand));
  const auto item = static_cast<std::int64_t>(item_size(dtype));
  Shape shape;
  Shape strides;
  for (int dim = iterator.ndim() - 1; dim >= 0; --dim) {
    shape.push_back(iterator.shape()[dim]);
    strides.push_back(iterator.strides(operand)[dim] / item);
  }
  const auto [bytes, offset] = locate(iterator.data_ptr(operand));
  return reinterpret(bytes, dtype, shape, strides, offset / item);
}

class Pointwise {
public:
  Pointwise(const c10::FunctionSchema& schema, Planner planner) : planner_(std::move(planner)) {
    for (std::size_t i = 0; i < schema.arguments().size(); ++i) {
      if (schema.is_mutable({c10::SchemaArgType::input, i})) written_ = i;
    }
  }

  at::Tensor operator()(std::span<const c10::IValue> arguments) {
    const std::optional<PointwisePlan>& plan = plan_for(arguments);
    if (!plan) throw Error(ErrorCode::unsupported_dtype, "it has no kernel for these dtypes");
    const bool is_in_place = written_ == 0;
    at::Tensor out = written_ ? arguments[*written_].toTensor() : at::Tensor();
    // A tensor that is not read still has its say in the result's shape.
    Operands inputs;
    c10::SmallVector<int, 4> read;
    c10::SmallVector<Scalar, 4> numbers;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Use use = plan->uses[i];
      if (use == Use::tensor) read.push_back(static_cast<int>(inputs.size()));
      if (use != Use::tensor && use != Use::unread) add_number(numbers, arguments[i], use);
      if (!arguments[i].isTensor() || (i == written_ && !is_in_place)) continue;
      const at::Tensor& tensor = arguments[i].toTensor();
      if (tensor.defined() && !is_host_number(tensor)) inputs.push_back(&tensor);
    }
    TORCH_CHECK(
        !out.defined() || !out.is_cpu(),
        "Expected all tensors to be on the same device, but found at least two devices, kernelry and cpu!");
    if (inputs.empty()) {
      out.resize_({});
      inputs.push_back(&out);
    }

    c10::SmallVector<Tensor, 4> operands;
    if (are_alike(inputs, out)) {
      if (out.defined()) {
        for (const at::Tensor* input : inputs) at::assert_no_partial_overlap(out, *input);
      } else {
        const c10::DeviceGuard guard(inputs[0]->device());
        out = at::detail::empty_generic(inputs[0]->sizes(), &device_allocator(),
                                        c10::DispatchKeySet(c10::DispatchKey::PrivateUse1), plan->result, {});
        if (!std::ranges::all_of(inputs, [](const at::Tensor* it) { return it->is_contiguous(); }))
          out.unsafeGetTensorImpl()->set_sizes_and_strides(inputs[0]->sizes(), inputs[0]->strides());
      }
      if (out.numel() == 0) return out;
      Operands sources;
      for (const int i : read) sources.push_back(inputs[i]);
      if (Batch::takes(*plan->function, sources, {&out}, {numbers.data(), numbers.size()})) return out;
      out.mutable_data_ptr();
      operands.push_back(flat_view(out));
      for (const at::Tensor* source : sources) operands.push_back(flat_view(*source));
    } else {
      const at::TensorIterator iterator = iterate(inputs, out, plan->result, is_in_place, read.empty());
      out = iterator.output();
      if (iterator.numel() == 0) return out;
      operands.push_back(walked(iterator, 0));
      for (const int i : read) operands.push_back(walked(iterator, 1 + i));
    }
    const c10::SmallVector<TensorRef, 4> references(operands.begin() + 1, operands.end());
    plan->function->run({references.data(), references.size()}, {operands[0]},
                        {numbers.data(), numbers.size()});
    return out;
  }

private:
  /// The planner takes the GIL, so it runs outside the lock.
  const std::optional<PointwisePlan>& plan_for(std::span<const c10::IValue> arguments) {
    Signature signature{static_cast<std::size_t>(c10::get_default_dtype_as_scalartype())};
    for (const c10::IValue& argument : arguments) signature.push_back(kind_of(argument));
    std::unique_lock lock(mutex_);
    for (const auto& [known, plan] : plans_) {
      if (known == signature) return plan;
    }
    lock.unlock();
    std::optional<PointwisePlan> plan = planner_(arguments);
    lock.lock();
    return plans_.emplace_back(std::move(signature), std::move(plan)).second;
  }

  Planner planner_;
  /// The place of `out`, or 0 for the form that works in place.
  std::optional<std::size_t> written_;
  std::mutex mutex_;
  std::list<std::pair<Signature, std::optional<PointwisePlan>>> plans_;
};

}  // namespace

void implement_foreach(const std::string& name) {
  // The CPU's kernel calls the pointwise operator for each tensor.
  implement(
      name,
      [](const c10::OperatorHandle& op, Stack& stack) {
        Batch::gather([&] { op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &stack); });
      },
      Refused::raises);
}

void implement_pointwise(const std::string& name, Planner planner) {
  const std::size_t dot = std::min(name.find('.'), name.size());
  const c10::OperatorHandle found = c10::Dispatcher::singleton().findSchemaOrThrow(
      ("aten::" + name.substr(0, dot)).c_str(), dot < name.size() ? &name[dot + 1] : "");
  implement(name, [pointwise = std::make_shared<Pointwise>(found.schema(), std::move(planner))](
                      const c10::OperatorHandle& op, Stack& stack) {
    const std::span arguments = arguments_of(op, stack);
    at::Tensor result = (*pointwise)(arguments);
    torch::jit::drop(stack, arguments.size());
    stack.emplace_back(std::move(result));
  });
}

}  // namespace kernelry::pytorch
