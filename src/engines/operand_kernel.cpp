#include <kernelry/extend/operand_kernel.hpp>

#include <algorithm>
#include <bit>
#include <cctype>
#include <set>
#include <utility>

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/hardware.hpp>

#include "core/format.hpp"
#include "runtime/launch/kernel_template.hpp"

namespace kernelry {
namespace {

constexpr std::size_t max_arguments = 40;

/// For a type with no default value.
template <class T, std::size_t... positions>
std::array<T, sizeof...(positions)> filled(std::index_sequence<positions...>) {
  return {T(positions)...};
}

std::optional<DType> dtype_named(std::string_view name) {
  const auto found = std::ranges::find(all_dtypes, name, [](DType each) { return to_string(each); });
  return found == all_dtypes.end() ? std::nullopt : std::optional(*found);
}

bool holds(DType integers, const Scalar& number) {
  return std::visit(
      [&]<class T>(T value) {
        if constexpr (std::is_integral_v<T>) {
          if (integers == DType::i32) return std::in_range<std::int32_t>(value);
          if (integers == DType::u32) return std::in_range<std::uint32_t>(value);
          return integers == DType::i64 ? std::in_range<std::int64_t>(value)
                                        : std::in_range<std::uint64_t>(value);
        }
        return false;
      },
      number.value);
}

/// A name becomes a member of the engines' structs, beside their own.
void check_name(std::string_view operation, const std::string& name, std::set<std::string>& taken) {
  const bool is_word = std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) || c == '_'; });
  if (!is_word || std::isdigit(static_cast<unsigned char>(name[0])))
    fail(ErrorCode::invalid_argument, "{}: '{}' is not a name", operation, name);
  if (!taken.insert(name).second)
    fail(ErrorCode::invalid_argument, "{}: '{}' is named twice, or is a name of the engine's", operation,
         name);
}

}  // namespace

std::vector<OperandName> parse_operands(std::string_view list) {
  std::vector<OperandName> operands;
  std::string spaced(list);
  std::ranges::replace_if(
      spaced, [](unsigned char c) { return std::isspace(c); }, ' ');
  for (const std::string& item : split_list(spaced)) {
    const std::vector<std::string> words = split_list(item, ' ');
    if (words.empty() || words.size() > 2)
      fail(ErrorCode::invalid_argument, "'{}' must be a name, or a type and a name, in '{}'", item, list);
    if (words.size() == 1) {
      operands.push_back({words[0], "T", "real"});
    } else if (words[0] == "auto" || words[0] == "promoted") {
      operands.push_back({words[1], words[1] + "_TYPE", words[1] + "_TYPE_VALUE", words[0] == "promoted"});
    } else if (const std::optional<DType> dtype = dtype_named(words[0])) {
      operands.push_back({words[1], words[0], std::string(to_string(widened(*dtype)))});
    } else {
      operands.push_back({words[1], words[0], words[0]});
    }
  }
  return operands;
}

NumberList::NumberList(std::string_view operation, std::string_view list) {
  for (const OperandName& it : parse_operands(list)) {
    if (declared_.size() == capacity)
      fail(ErrorCode::invalid_argument, "{}: it may have {} numbers at most", operation, capacity);
    // A type that is no dtype is left for the launch to check, as f64 is.
    declared_.emplace_back(it.name, it.value_type == "real"
                                        ? std::nullopt
                                        : std::optional(dtype_named(it.value_type).value_or(DType::f64)));
  }
}

NumberList::Values NumberList::converted(const Call& call, List<Scalar> numbers) const {
  call.check(numbers.size() == declared_.size(), "an engine takes {} numbers, and is given {}",
             declared_.size(), numbers.size());
  auto values = filled<Scalar>(std::make_index_sequence<capacity>());
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const auto& [name, declared] = declared_[i];
    const DType type = declared.value_or(widened(call.dtype()));
    if (type == DType::i32 || type == DType::u32 || type == DType::i64 || type == DType::u64)
      call.check(holds(type, numbers[i]), "{} must be an integer that {} holds", name, type);
    const bool rounds = type == DType::f32 && std::holds_alternative<double>(numbers[i].value);
    values[i] = rounds ? Scalar(value_as<float>(numbers[i])) : numbers[i];
  }
  return values;
}

OperandKernel::OperandKernel(KernelTemplate::Description description, List<Role> roles,
                             std::string_view numbers)
    : numbers_(description.operation, numbers), kernel_(completed(std::move(description), roles, numbers)) {}

KernelTemplate::Description OperandKernel::completed(KernelTemplate::Description description,
                                                     List<Role> roles, std::string_view numbers) {
  Defines& defines = description.defines;
  std::vector<KernelTemplate::Constant> constants;
  std::vector<std::string> parameters;
  for (const char* list :
       {"ELEMENT_MEMBERS", "PACK_MEMBERS", "OTHER_MEMBERS", "NUMBER_MEMBERS", "NUMBER_ARGUMENTS"})
    defines[list] = "";
  std::set<std::string> taken{"position", "PACK", "RANK"};
  if (std::ranges::any_of(roles, [](const Role& role) { return role.macro == "ROW_INPUTS"; }))
    taken.insert({"length", "state"});
  for (const Role& role : roles) {
    const std::vector<OperandName> operands = parse_operands(role.operands);
    defines[std::string(role.macro)] = std::to_string(operands.size());
    for (const OperandName& operand : operands) {
      const auto& [name, stored, value, is_promoted] = operand;
      check_name(description.operation, name, taken);
      if (operand.takes_any_dtype()) {
        auto_operands_ |= 1U << parameters.size() % Operands::capacity;
        constants.push_back(
            {stored, is_promoted ? KernelTemplate::own_dtype : static_cast<int>(DType::i64), true});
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
  for (const auto& [name, stored, value, is_promoted] : parse_operands(numbers)) {
    check_name(description.operation, name, taken);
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

  // Not initialized, since a small call would feel that.
  alignas(KernelArgument) std::array<std::byte, max_arguments * sizeof(KernelArgument)> room;
  auto* arguments = reinterpret_cast<KernelArgument*>(room.data());
  std::size_t count = 0;
  const auto add = [&](const auto& value) { return std::construct_at(arguments + count++, value); };
  const NumberList::Values numbers = numbers_.converted(call, launch.numbers);
  call.check(operands.count() + launch.numbers.size() + launch.arguments.size() < max_arguments,
             "it is given too many arguments");
  // An absent operand is never read, but its buffer needs some tensor.
  for (int k = 0; k < operands.count(); ++k) add(operands[operands[k] ? k : 0]);
  for (std::size_t i = 0; i < launch.numbers.size(); ++i) add(numbers[i]);
  add(0)->value = std::as_bytes(launch.walk.numbers());
  for (const KernelArgument& argument : launch.arguments) add(argument);
  kernel.launch(LaunchConfig{launch.size}, std::span<const KernelArgument>(arguments, count));
}

}  // namespace kernelry
