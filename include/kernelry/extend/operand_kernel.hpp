#pragma once

#include <string_view>

#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/kernel_types.hpp>
#include <kernelry/extend/walk.hpp>

namespace kernelry {

/// An item of a list of operands, written "[type] name". A tensor's type is T unless it is given as `real`,
/// as a dtype, or as `auto` for the dtype that it is launched with. `promoted` is that too, and an
/// elementwise function reads it as `real`. A number's is `real`.
struct OperandName {
  std::string name;
  std::string stored_type;
  std::string value_type;
  bool is_promoted = false;

  bool takes_any_dtype() const { return stored_type == name + "_TYPE"; }
};

KERNELRY_API std::vector<OperandName> parse_operands(std::string_view list);

/// The numbers that a function takes beside its tensors.
class KERNELRY_API NumberList {
public:
  static constexpr std::size_t capacity = 16;
  using Values = std::array<Scalar, capacity>;

  NumberList(std::string_view operation, std::string_view list);

  /// As their declared types hold them. A float that is too large becomes infinite, and an integer an error.
  Values converted(const Call& call, List<Scalar> numbers) const;

private:
  /// Each one's name, and its type unless that is `real`.
  std::vector<std::pair<std::string, std::optional<DType>>> declared_;
};

/// An engine's template, filled in with one function's operands. Its parameters are their buffers, the
/// numbers, a Walk, and then the engine's own.
class KERNELRY_API OperandKernel {
public:
  /// A list of operands. Kernels know its length by the macro.
  struct Role {
    std::string_view macro;
    std::string_view operands;
    /// "in", "out" or "inout".
    std::string_view access = "in";
    /// Whether each has a value for each element. Those roles come first.
    bool is_per_element = true;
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

  /// The operands are numbered through the roles, in order. walk.kr lists the macros that describe them.
  OperandKernel(KernelTemplate::Description description, List<Role> roles, std::string_view numbers);

  void launch(const Call& call, const Launch& launch) const;

private:
  KernelTemplate::Description completed(KernelTemplate::Description description, List<Role> roles,
                                        std::string_view numbers);
  using Constants = std::array<std::int64_t, KernelTemplate::max_constants>;
  /// Writes the dtypes of the `auto` operands, and gives their end.
  std::int64_t* auto_dtypes(const Operands& operands, Constants& constants) const;

  /// A bit for each.
  unsigned auto_operands_ = 0;
  NumberList numbers_;
  KernelTemplate kernel_;
};

}  // namespace kernelry
