#include <kernelry/extend/elementwise.hpp>

#include <algorithm>

#include <kernelry/extend/cpu/blocks.hpp>
#include <kernelry/extend/cpu/parallel.hpp>
#include <kernelry/extend/variants.hpp>

#include "compiler/interpreter/interpreter.hpp"
#include "core/format.hpp"
#include "engines/operator_file.hpp"

namespace kernelry {
namespace {

const Tunable group_threads("elementwise threads", {256, 128, 512});

KernelTemplate::Description describe(const Elementwise::Description& function) {
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  const auto add = [&](std::string_view list, std::string_view access, bool is_number) {
    for (const OperandName& operand : parse_operands(list)) {
      parameters.push_back(formatted("{}{} {}", access, operand.value_type, operand.name));
      arguments.push_back(is_number ? operand.name + "_number" : "e." + operand.name);
    }
  };
  add(function.inputs, "", false);
  add(function.outputs, "out ", false);
  add(function.numbers, "", true);
  Defines defines{{"PARAMETERS", joined(parameters)},
                  {"ARGUMENTS", joined(arguments)},
                  {"BODY_FILE", formatted("<{}.body>", function.name)}};
  OperatorFile file(function.name, function.file, function.source);
  file.headers[formatted("{}.body", function.name)] = function.body;
  if (!function.file.empty() || !function.source.empty()) defines["HELPERS"] = file.quoted_name;
  return {.module = std::string(function.module),
          .operation = std::string(function.name),
          .file = "kernelry/elementwise.kr",
          .dtypes = function.dtypes.list(),
          .defines = std::move(defines),
          .headers = file.headers};
}

struct ElementwiseWork {
  const OperandKernel& kernel;
  const Call& call;
  const Operands& operands;
  Walk& walk;
  std::int64_t count;
  List<Scalar> numbers;
};

void launch_elements(const ElementwiseWork& work) {
  const auto& [kernel, call, operands, walk, count, numbers] = work;
  const Packing packing(operands, walk, operands.count(), Packing::widest(operands, walk, operands.count()));
  const std::int64_t pieces = count / walk.run_length() * packing.slots;
  kernel.launch(call, {.operands = operands,
                       .walk = walk,
                       .packing = packing,
                       .numbers = numbers,
                       .arguments = {packing.slots, pieces},
                       .group_size = group_size(call.device(), group_threads.pick(call.device(), call.dtype(),
                                                                                  {count, operands.count()})),
                       .size = Items{pieces}});
}

void run_elements_on_cpu(const ElementwiseWork& work) {
  const Operands& operands = work.operands;
  Walk& walk = work.walk;
  // Each run costs a call, so a very short one trades places with a longer dim.
  const int last = walk.rank() - 1;
  if (last > 0 && walk.size(last) < std::min<std::int64_t>(16, walk.size(last - 1)))
    walk.swap(last - 1, last);

  const dialect::HostFunction& function = work.kernel.host_function(work.call, operands, "apply");
  const OperandKernel::Numbers numbers = work.kernel.converted(work.call, work.numbers);
  const auto run_elements = [&](std::int64_t begin, std::int64_t end) {
    std::array<dialect::HostFunction::Operand, Operands::capacity + OperandKernel::max_numbers> arguments;
    std::size_t argument_count = operands.count();
    for (const Scalar& number : std::span(numbers).first(work.numbers.size())) {
      arguments.at(argument_count++) = std::visit(
          []<class T>(const T& held) {
            return dialect::HostFunction::Operand{const_cast<T*>(&held), dtype_of<T>(), 0};
          },
          number.value);
    }
    const auto next_run = [&]() -> std::int64_t {
      if (begin == end) return 0;
      const std::int64_t length = std::min(end - begin, walk.run_length() - begin % walk.run_length());
      const Place place = walk.advanced({}, {0, walk.rank()}, begin);
      for (int k = 0; k < operands.count(); ++k) {
        arguments[k] = {element_address(operands[k], place[k]), operands[k].dtype(), walk.run_stride(k)};
      }
      begin += length;
      return length;
    };
    function(std::span(arguments.data(), argument_count), next_run(), std::cref(next_run), work.count);
  };
  cpu::parallel_for(work.count, elements_per_task, std::cref(run_elements));
}

const auto elementwise_variants = cpu_and_portable("elementwise", run_elements_on_cpu, launch_elements);

}  // namespace

Elementwise::Elementwise(const Description& description)
    : kernel_(describe(description),
              {{"INPUTS", description.inputs}, {"OUTPUTS", description.outputs, "out"}},
              description.numbers) {}

void Elementwise::run(Call& call, List<TensorRef> inputs, List<TensorRef> outputs,
                      List<Scalar> numbers) const {
  const Shape& shape = outputs[0]->shape();
  Operands operands(call, shape);
  operands.add(inputs);
  operands.add(outputs);
  Walk walk(operands);
  const std::int64_t count =
      walk.nest(operands, all_dims(shape.size()), static_cast<int>(inputs.size())).count;
  if (count == 0) return;
  elementwise_variants.run({call.device()}, {kernel_, call, operands, walk, count, numbers});
}

}  // namespace kernelry
