#include <kernelry/extend/operand_kernel.hpp>

#include <algorithm>
#include <bit>

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/hardware.hpp>

#include "core/format.hpp"
#include "runtime/launch/kernel_template.hpp"

namespace kernelry {
namespace {

constexpr std::size_t max_arguments = 40;

template <std::size_t... positions>
std::array<KernelArgument, max_arguments> blank_arguments(std::index_sequence<positions...>) {
  return {KernelArgument(positions)...};
}

/// A launch refuses a float that its parameter cannot hold, which the CPU implementations round to infinity.
Scalar as_real(const Call& call, const Scalar& number) {
  const bool is_fraction = std::holds_alternative<double>(number.value);
  return is_fraction && widened(call.dtype()) == DType::f32 ? Scalar(value_as<float>(number)) : number;
}

}  // namespace

std::vector<OperandName> parse_operands(std::string_view list) {
  std::vector<OperandName> operands;
  for (const std::string& item : split_list(list)) {
    const std::vector<std::string> words = split_list(item, ' ');
    if (words.size() == 1) {
      operands.push_back({words[0], "T", "real"});
    } else if (words[0] == "auto") {
      operands.push_back({words[1], "AutoStored", "AutoValue"});
    } else {
      operands.push_back({words[1], words[0], words[0]});
    }
  }
  return operands;
}

std::string OperandKernel::list_macro(const std::vector<OperandName>& operands, int first) {
  return joined(operands, " ", [&](const OperandName& operand) {
    return formatted("F({}, {}, {}, {})", operand.name, operand.stored_type, operand.value_type, first++);
  });
}

OperandKernel::OperandKernel(KernelTemplate::Description description, List<Role> roles,
                             std::string_view numbers)
    : kernel_(completed(std::move(description), roles, numbers)) {}

KernelTemplate::Description OperandKernel::completed(KernelTemplate::Description description,
                                                     List<Role> roles, std::string_view numbers) {
  int count = 0;
  for (const Role& role : roles) {
    const std::vector<OperandName> operands = parse_operands(role.operands);
    description.defines[formatted("{}(F)", role.macro)] = list_macro(operands, count);
    for (const OperandName& operand : operands) {
      if (operand.value_type == "AutoValue") auto_operand_ = count;
      ++count;
    }
  }
  description.defines["NUMBERS(F)"] = list_macro(parse_operands(numbers));
  description.defines["OPERANDS"] = std::to_string(count);
  description.constants.insert(
      description.constants.begin(),
      {{"AUTO_DTYPE", static_cast<int>(DType::i64)}, {"RANK", 2}, {"PACK", 2}, {"ACCESS", 0}, {"LEAD", -1}});
  return description;
}

std::int64_t OperandKernel::auto_dtype(const Operands& operands) const {
  return static_cast<int>(auto_operand_ < 0 ? DType::i64 : operands[auto_operand_].dtype());
}

const dialect::HostFunction& OperandKernel::host_function(const Call& call, const Operands& operands,
                                                          std::string_view name) const {
  return kernel_.state().host_function(name, call.dtype(), std::array{auto_dtype(operands)});
}

void OperandKernel::launch(const Call& call, const Launch& launch) const {
  const Operands& operands = launch.operands;
  std::array<std::int64_t, KernelTemplate::max_constants> constants{
      auto_dtype(operands), launch.walk.rank(), launch.packing.pack, launch.packing.access,
      launch.packing.lead};
  const auto constants_end =
      std::copy(launch.constants.begin(), launch.constants.end(), constants.begin() + 5);
  const Kernel& kernel = kernel_.get(call.device(), call.dtype(), {launch.group_size},
                                     std::span(constants.begin(), constants_end));

  auto arguments = blank_arguments(std::make_index_sequence<max_arguments>());
  std::size_t count = 0;
  // An absent operand is never read, but its buffer needs some tensor.
  for (int k = 0; k < operands.count(); ++k) arguments.at(count++) = operands[operands[k] ? k : 0];
  for (const Scalar& number : launch.numbers) arguments.at(count++) = as_real(call, number);
  arguments.at(count++).value = std::as_bytes(launch.walk.numbers());
  for (const KernelArgument& argument : launch.arguments) arguments.at(count++) = argument;
  kernel.launch(LaunchConfig{launch.size}, std::span<const KernelArgument>(arguments.data(), count));
}

}  // namespace kernelry
