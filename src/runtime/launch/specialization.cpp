// A kernel with optional or `auto` buffers, or with views, has a program for each combination that it is
// launched with. They differ by their defines, so every cache tells them apart.
#include <algorithm>

#include <kernelry/extend/views.hpp>

#include "compiler/dialect.hpp"
#include "runtime/launch/arguments.hpp"
#include "runtime/launch/kernel_state.hpp"

namespace kernelry::detail {
namespace {

Order order_of(const Parameter& parameter, const Tensor& tensor) {
  if (parameter.dims.empty() || !tensor || tensor.rank() < 2) return parameter.order;
  if (holds_packs(tensor, tensor.rank() - 1)) return Order::row_major;
  return holds_packs(tensor, tensor.rank() - 2) ? Order::column_major : Order::any;
}

void specialize_for(const Parameter& parameter, const Tensor& tensor, KernelSource& source) {
  if (const Order order = order_of(parameter, tensor); order != parameter.order)
    source.defines[dialect::order_define(parameter.name)] = dialect::order_names.at(static_cast<int>(order));
  source.defines.erase(dialect::absence_define(parameter.name));
  if (!tensor) {
    source.defines.emplace(dialect::absence_define(parameter.name), "1");
  } else if (parameter.takes_any_dtype && tensor.dtype() != parameter.dtype) {
    source.defines[dialect::dtype_define(parameter.name)] = to_string(tensor.dtype());
  }
}

}  // namespace

Signature KernelState::compile_default(const std::string& label) try {
  program_ = find_program(device_, {source_, dtype_, false, label});
  return program_->signature;
} catch (const Error& error) {
  if (error.code() != ErrorCode::compile_failed || source_.language != Language::portable) throw;
  // The body need not suit an `auto` buffer of T, which no launch may ever give it.
  Signature declared = dialect::declared_signature(source_, {dtype_, false, device_.driver().target});
  if (std::ranges::none_of(declared.parameters, &Parameter::takes_any_dtype)) throw;
  return declared;
}

const KernelState& KernelState::specialized(std::span<const KernelArgument> arguments) const {
  check_argument_count(open_parameters_, arguments);
  std::string key;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = open_parameters_[i];
    if (!parameter.is_open()) continue;
    const Tensor& tensor = tensor_for(parameter, arguments[i]);
    key += tensor ? static_cast<char>(3 * static_cast<int>(tensor.dtype()) +
                                      static_cast<int>(order_of(parameter, tensor)))
                  : 'z';
  }
  const std::uint64_t hash = std::hash<std::string>()(key);
  if (const auto* known = specializations_.find(hash, key)) return **known;

  std::unique_ptr<KernelState> state(new KernelState(name_, source_, device_.handle(), dtype_));
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = open_parameters_[i];
    if (parameter.is_open()) specialize_for(parameter, tensor_for(parameter, arguments[i]), state->source_);
  }
  state->program_ = find_program(device_, {state->source_, dtype_, false, name_});
  state->tag_ = tag_;
  return *specializations_.add(hash, key, std::move(state));
}

}  // namespace kernelry::detail
