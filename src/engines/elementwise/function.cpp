#include "engines/elementwise/function.hpp"

#include "core/format.hpp"
#include "engines/operator_file.hpp"

namespace kernelry {

KernelTemplate::Description describe_function(const Elementwise::Description& function,
                                              std::string_view number_prefix) {
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  const auto add = [&](std::string_view list, std::string_view access, bool is_number) {
    for (const OperandName& operand : parse_operands(list)) {
      parameters.push_back(
          formatted("{}{} {}", access, operand.is_promoted ? "real" : operand.value_type, operand.name));
      arguments.push_back(is_number             ? formatted("{}{}_number", number_prefix, operand.name)
                          : operand.is_promoted ? "real(e." + operand.name + ")"
                                                : "e." + operand.name);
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
          .dtypes = function.dtypes.list(),
          .defines = std::move(defines),
          .headers = file.headers};
}

}  // namespace kernelry
