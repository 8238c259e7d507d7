#pragma once

#include <string_view>

#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/walk.hpp>

namespace kernelry {

namespace dialect {
class HostFunction;
}

/// An item of a list of operands, written "[type] name". A tensor's type is T unless it is given as `real`, a
/// dtype that is its own widened one, or `auto` for the dtype that it is launched with. A number's is `real`.
struct OperandName {
  std::string name;
  std::string stored_type;
  std::string value_type;
};

KERNELRY_API std::vector<OperandName> parse_operands(std::string_view list);

/// An engine's template, filled in with one function's operands. Its parameters are their buffers, the
/// numbers, a Walk, and then the engine's own.
class KERNELRY_API OperandKernel {
public:
  /// A list of operands, and the macro that walk.kr knows it by.
  struct Role {
    std::string_view macro;
    std::string_view operands;
  };

  struct Launch {
    const Operands& operands;
    const Walk& walk;
    const Packing& packing;
    List<Scalar> numbers;
    /// Values for the description's constants.
    List<std::int64_t> constants;
    List<KernelArgument> arguments;
    int group_size;
    std::variant<Items, Groups> size;
  };

  /// The operands are numbered through the roles, in order. One of them at most is `auto`.
  OperandKernel(KernelTemplate::Description description, List<Role> roles, std::string_view numbers);

  void launch(const Call& call, const Launch& launch) const;
  const dialect::HostFunction& host_function(const Call& call, const Operands& operands,
                                             std::string_view name) const;

  /// The definition of a list's macro, whose operands are numbered from `first`.
  static std::string list_macro(const std::vector<OperandName>& operands, int first = 0);

private:
  KernelTemplate::Description completed(KernelTemplate::Description description, List<Role> roles,
                                        std::string_view numbers);
  std::int64_t auto_dtype(const Operands& operands) const;

  int auto_operand_ = -1;
  KernelTemplate kernel_;
};

}  // namespace kernelry
