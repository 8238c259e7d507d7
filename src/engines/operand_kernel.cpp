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
    if (words.empty() || words.size() > 2)
      fail(ErrorCode::invalid_argument, "'{}' must be a name, or a type and a name, in '{}'", item, list);
    if (words.size() == 1) {
      operands.push_back({words[0], "T", "real"});
    } else if (words[0] == "auto") {
      operands.push_back({words[1], words[1] + "_TYPE", words[1] + "_TYPE_VALUE"});
    } else if (const auto* dtype =
                   std::ranges::find(all_dtypes, words[0], [](DType each) { return to_string(each); });
               dtype != all_dtypes.end()) {
      operands.push_back({words[1], words[0], std::string(to_string(widened(*dtype)))});
    } else {
      operands.push_back({words[1], words[0], words[0]});
    }
  }
  return operands;
}

OperandKernel::OperandKernel(KernelTemplate::Description description, List<Role> roles,
                             std::string_view numbers)
    : kernel_(completed(std::move(description), roles, numbers)) {}

KernelTemplate::Description OperandKernel::completed(KernelTemplate::Description description,
                                                     List<Role> roles, std::string_view numbers) {
  Defines& defines = description.defines;
  std::vector<KernelTemplate::Constant> constants;
  std::vector<std::string> parameters;
  for (const char* list :
       {"ELEMENT_MEMBERS", "PACK_MEMBERS", "OTHER_MEMBERS", "NUMBER_MEMBERS", "NUMBER_ARGUMENTS"})
    defines[list] = "";
  for (const Role& role : roles) {
    const std::vector<OperandName> operands = parse_operands(role.operands);
    defines[std::string(role.macro)] = std::to_string(operands.size());
    for (const auto& [name, stored, value] : operands) {
      if (stored == name + "_TYPE") {
        auto_operands_ |= 1U << parameters.size() % Operands::capacity;
        constants.push_back({stored, static_cast<int>(DType::i64), true});
      }
      parameters.push_back(formatted("{} strided {} {}_buffer[]", role.access, stored, name));
      defines[role.is_per_element ? "ELEMENT_MEMBERS" : "OTHER_MEMBERS"] += formatted("{} {}; ", value, name);
      if (role.is_per_element) defines["PACK_MEMBERS"] += formatted("{} {}[PACK]; ", value, name);
    }
  }
  defines["OPERANDS"] = std::to_string(parameters.size());
  constants.insert(constants.end(), {{"RANK", 2}, {"PACK", 2}, {"ACCESS", 0}, {"LEAD", -1}});
  description.constants.insert(description.constants.begin(), constants.begin(), constants.end());
  if (parameters.size() > Operands::capacity ||
      description.constants.size() > KernelTemplate::max_constants) {
    fail(ErrorCode::invalid_argument, "{}: it has {} tensors and {} constants, and the most are {} and {}",
         description.operation, parameters.size(), description.constants.size(), Operands::capacity,
         KernelTemplate::max_constants);
  }
  for (const auto& [name, stored, value] : parse_operands(numbers)) {
    parameters.push_back(formatted("{} {}_number", value, name));
    defines["NUMBER_MEMBERS"] += formatted("{} {}; ", value, name);
    defines["NUMBER_ARGUMENTS"] += formatted("{}_number, ", name);
  }
  defines["OPERAND_PARAMETERS"] = joined(parameters);
  return description;
}

std::int64_t* OperandKernel::auto_dtypes(const Operands& operands, Constants& constants) const {
  std::int64_t* next = constants.data();
  for (int k = 0; auto_operands_ >> k != 0; ++k) {
    if (contains(auto_operands_, k))
      *next++ = static_cast<int>(operands[k < operands.count() && operands[k] ? k : 0].dtype());
  }
  return next;
}

const dialect::HostFunction& OperandKernel::host_function(const Call& call, const Operands& operands,
                                                          std::string_view name) const {
  Constants constants;
  return kernel_.state().host_function(name, call.dtype(),
                                       {constants.data(), auto_dtypes(operands, constants)});
}

void OperandKernel::launch(const Call& call, const Launch& launch) const {
  const Operands& operands = launch.operands;
  Constants constants;
  std::int64_t* end = auto_dtypes(operands, constants);
  for (const std::int64_t value : std::array<std::int64_t, 4>{launch.walk.rank(), launch.packing.pack,
                                                              launch.packing.access, launch.packing.lead})
    *end++ = value;
  call.check(std::ssize(launch.constants) <= constants.data() + constants.size() - end,
             "it is given too many constants");
  end = std::copy(launch.constants.begin(), launch.constants.end(), end);
  const Kernel& kernel =
      kernel_.get(call.device(), call.dtype(), {launch.group_size}, std::span(constants.data(), end));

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
