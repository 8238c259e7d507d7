#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/elementwise.hpp>

#include "core/format.hpp"
#include "engines/elementwise/function.hpp"

namespace kernelry {
namespace {

constexpr int threads = 128;
constexpr int depth = 8;

std::vector<OperandName> operands_of(const Elementwise::Description& function) {
  std::vector<OperandName> operands = parse_operands(function.inputs);
  std::ranges::move(parse_operands(function.outputs), std::back_inserter(operands));
  if (operands.size() > Operands::capacity) {
    fail(ErrorCode::invalid_argument, "{}: it has {} tensors, and the most is {}", function.name,
         operands.size(), Operands::capacity);
  }
  return operands;
}

KernelTemplate::Description describe_batch(const Elementwise::Description& function,
                                           const std::vector<OperandName>& operands, std::size_t inputs,
                                           std::size_t slots) {
  KernelTemplate::Description description = describe_function(function, "slot.");
  description.operation = "foreach_" + description.operation;
  description.file = "engines/elementwise/batch.kr";
  std::string elements, numbers;
  for (const OperandName& it : operands) {
    elements += formatted("{} {}; ", it.value_type, it.name);
    if (it.takes_any_dtype())
      description.constants.push_back({it.stored_type, KernelTemplate::own_dtype, true});
  }
  for (const OperandName& it : parse_operands(function.numbers))
    numbers += formatted("{} {}_number; ", it.value_type, it.name);
  std::vector<std::string> buffers;
  for (std::size_t i = 0; i < slots * operands.size(); ++i) {
    const std::size_t k = i % operands.size();
    buffers.push_back(formatted("{} {} {}_buffer_{}[]", k < inputs ? "in" : "out", operands[k].stored_type,
                                operands[k].name, i / operands.size()));
  }
  description.defines.insert({{"ELEMENT_MEMBERS", elements},
                              {"NUMBER_MEMBERS", numbers},
                              {"BUFFERS", joined(buffers)},
                              {"INPUTS", std::to_string(inputs)},
                              {"OPERANDS", std::to_string(operands.size())},
                              {"SLOTS", std::to_string(slots)},
                              {"DEPTH", std::to_string(depth)}});
  return description;
}

}  // namespace

ElementwiseBatch::ElementwiseBatch(const Elementwise::Description& description)
    : operands_(operands_of(description)),
      numbers_(description.name, description.numbers),
      input_count_(parse_operands(description.inputs).size()),
      slots_(std::clamp<std::size_t>(64 / std::max<std::size_t>(operands_.size(), 1), 1, 16)),
      kernel_(describe_batch(description, operands_, input_count_, slots_)) {}

void ElementwiseBatch::run(const Call& call, std::span<const Item> items) const {
  for (std::size_t first = 0; first < items.size(); first += slots_)
    launch(call, items.subspan(first, std::min(slots_, items.size() - first)));
}

void ElementwiseBatch::launch(const Call& call, std::span<const Item> items) const {
  std::vector<KernelArgument> arguments;
  std::vector<Scalar> slots;
  std::int64_t groups = 0;
  // The slots that are left over repeat the last item, and get no group.
  for (std::size_t slot = 0; slot < slots_; ++slot) {
    const auto& [tensors, numbers] = items[std::min(slot, items.size() - 1)];
    call.check(tensors.size() == operands_.size(), "an engine takes {} tensors, and is given {}",
               operands_.size(), tensors.size());
    const NumberList::Values values = numbers_.converted(call, {numbers.data(), numbers.size()});
    const Shape& shape = tensors.back().shape();
    std::uint32_t singles = 0;
    for (std::size_t k = 0; k < tensors.size(); ++k) {
      const bool is_single = k < input_count_ && tensors[k].numel() == 1;
      call.check(is_single || tensors[k].shape() == shape, "{} has shape {}, and {} has {}",
                 operands_[k].name, tensors[k].shape(), operands_.back().name, shape);
      singles |= std::uint32_t{is_single} << k;
    }
    const std::int64_t first = groups, size = tensors.back().numel();
    if (slot < items.size()) groups += ceil_div(size, threads * depth);
    arguments.insert(arguments.end(), tensors.begin(), tensors.end());
    slots.insert(slots.end(), {first, groups, size, singles});
    slots.insert(slots.end(), values.begin(), values.begin() + std::ssize(numbers));
  }
  arguments.emplace_back(std::span<const Scalar>(slots));
  std::vector<std::int64_t> dtypes;
  for (std::size_t k = 0; k < operands_.size(); ++k) {
    if (operands_[k].takes_any_dtype()) dtypes.push_back(static_cast<int>(items[0].tensors[k].dtype()));
  }
  kernel_.get(call.device(), call.dtype(), {threads}, dtypes)
      .launch(LaunchConfig{Groups{groups}}, std::span<const KernelArgument>(arguments));
}

}  // namespace kernelry
