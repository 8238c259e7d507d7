// The operators' declarations, and calls by name: what a command or a binding is generated from.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <kernelry/attributes.hpp>

namespace kernelry {

/// The numbers are fixed: the C ABI uses them.
enum class AttributeType { boolean, integer, number, choice, integers, dtype, device };

KERNELRY_API std::string_view to_string(AttributeType type);

/// An integer that may pass INT64_MAX: a seed, an offset, or a number for a u64 tensor.
struct Unsigned {
  std::uint64_t value;
};

/// An attribute's value, or monostate for its default. An integer also serves as a number or a list of one,
/// and a string as a dtype or a device. The variant only ever grows at its end.
using Attribute = std::variant<std::monostate, bool, std::int64_t, double, std::string, Integers, DType,
                               Device, Tensor, Unsigned>;

/// As "true", "1e-05", "tanh" or "[2, 3]"; monostate is "none".
KERNELRY_API std::string to_string(const Attribute& value);

/// The struct only ever grows at its end.
struct AttributeInfo {
  std::string name;
  AttributeType type;
  bool required = false;
  /// monostate where the attribute is required or may stay unset.
  Attribute default_value;
  std::vector<std::string> choices;
  /// It may be a one-element tensor.
  bool varying = false;
};

/// The struct only ever grows at its end.
struct InputInfo {
  /// What dtype it has: the call's; that widened to f32 or more; i64 or i32; bool; any of the operator's; u8;
  /// bool or any of the operator's; any, where the call's is the one that all such inputs meet in.
  enum class Kind { data, statistic, index, condition, any, bytes, mask, promoted };

  std::string name;
  Kind kind = Kind::data;
  bool optional = false;
  /// It stands for one tensor or more.
  bool list = false;
  bool in_place = false;
};

/// The struct only ever grows at its end.
struct OperatorInfo {
  std::string name;
  std::vector<std::string> aliases;
  std::string family;
  /// One line.
  std::string help;
  std::vector<InputInfo> inputs;
  std::vector<AttributeInfo> attributes;
  std::vector<std::string> results;
  /// What the inputs of kind `data` may be.
  std::vector<DType> dtypes;
  /// It changes inputs and returns the first of them, so it takes no outputs.
  bool in_place = false;
};

/// As "layer_norm(x, w, b?, eps=1e-05) -> y, mean, var".
KERNELRY_API std::string to_string(const OperatorInfo& info);

/// The library owns every operator, until the process ends.
class KERNELRY_API Operator {
public:
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;

  const OperatorInfo& info() const { return info_; }
  /// An attribute's place in info().attributes. Throws invalid_argument.
  std::size_t attribute_position(std::string_view name) const;

  /// Takes the attributes by position; those left off the end keep their defaults. `results` has a place for
  /// each result, and a tensor that is already there is that result's output.
  void call(std::span<const Tensor> inputs, std::span<const Attribute> attributes,
            std::span<Tensor> results) const;

  /// Takes the attributes by name, and outputs for the first results or none.
  std::vector<Tensor> operator()(const std::vector<Tensor>& inputs,
                                 const std::map<std::string, Attribute>& attributes = {},
                                 std::vector<Tensor> outputs = {}) const;

protected:
  explicit Operator(OperatorInfo info) : info_(std::move(info)) {}
  ~Operator() = default;

private:
  OperatorInfo info_;
};

/// Sorted by name.
KERNELRY_API std::vector<const Operator*> list_operators();

/// By name or alias. Throws kernel_not_found.
KERNELRY_API const Operator& find_operator(std::string_view name);

}  // namespace kernelry
