// Declares an operator, next to the C++ function that is its implementation:
//
//   const Operator& softmax_op = declare(softmax, {.name = "softmax", .family = "softmax", .inputs = "x",
//                                                  .help = "exp(x) over its sum along dim."},
//                                        {{"dim", &SoftmaxOptions::dim}});
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <string_view>
#include <typeinfo>
#include <utility>

#include <kernelry/extend/call.hpp>
#include <kernelry/extend/dtypes.hpp>
#include <kernelry/extend/fields.hpp>
#include <kernelry/operator.hpp>

namespace kernelry {

/// The lists are separated by commas.
struct Description {
  std::string_view name;
  std::string_view aliases;
  std::string_view family;
  /// Each is `[inout] [statistic|index|condition|any|bytes|mask|promoted] name`; InputInfo::Kind explains the
  /// words. A name ends in `?` if it is optional, and in `...` for a list.
  std::string_view inputs;
  std::string_view results = "y";
  DTypeSet dtypes = floats;
  std::string_view help;
};

/// The items of "a, b", without their spaces.
KERNELRY_API std::vector<std::string> split_list(std::string_view list, char separator = ',');

/// The type of an attribute that has no default.
template <class T>
concept RequiredField = FieldTraits<T>::required;

template <class T>
concept VaryingField = FieldTraits<T>::varying;

/// An attribute, and its place in the options struct, whose initializer gives the default.
struct OptionField {
  template <class Options, class T>
  OptionField(std::string_view name, T Options::*member, std::string_view choices = {}) {
    Options defaults;
    info = {.name = std::string(name),
            .type = FieldTraits<T>::type,
            .required = RequiredField<T>,
            .choices = split_list(choices),
            .varying = VaryingField<T>};
    if constexpr (!RequiredField<T>) info.default_value = FieldTraits<T>::get(defaults.*member);
    offset = reinterpret_cast<std::byte*>(&(defaults.*member)) - reinterpret_cast<std::byte*>(&defaults);
    set = &assign<T>;
    get = [](const void* field) { return FieldTraits<T>::get(*static_cast<const T*>(field)); };
    owner = &typeid(Options);
  }

  template <class T>
  static void assign(void* field, const Attribute& value) {
    *static_cast<T*>(field) = T(FieldTraits<T>::make(value));
  }

  AttributeInfo info;
  std::ptrdiff_t offset;
  void (*set)(void* field, const Attribute& value);
  Attribute (*get)(const void* field);
  const std::type_info* owner;
  /// Whether an integer of 2^63 or more stands for the negative one that has its bits.
  bool wraps = false;
};

/// For a seed, all of whose 64 bits count.
inline OptionField any_bits(OptionField field) {
  field.wraps = true;
  return field;
}

/// `results` has a place for each result, and a tensor that is already there is that result's output.
using Implementation = std::function<void(const Operator& op, std::span<const Tensor> inputs,
                                          std::span<const Attribute> attributes, std::span<Tensor> results)>;

/// For an operator that is described at run time, as a binding's is. The implementation is given a value of
/// the declared type for each attribute, and gives that span to its Call as the options.
///
/// Each form of `declare` throws invalid_argument if the name is taken.
KERNELRY_API const Operator& declare(OperatorInfo info, Implementation implementation);

namespace glue {

KERNELRY_API const Operator& declare(const Description& description,
                                     std::initializer_list<OptionField> fields,
                                     Implementation implementation);
/// Checks the attributes' types, and writes them to the operator's options struct.
KERNELRY_API void fill(const Operator& op, void* options, std::span<const Attribute> attributes);

template <class Results>
std::span<Tensor> tensors_of(Results& results) {
  static_assert(std::is_standard_layout_v<Results> &&
                sizeof(Results) == tensor_count<Results> * sizeof(Tensor));
  return {reinterpret_cast<Tensor*>(&results), tensor_count<Results>};
}

inline const Tensor absent;

template <class Parameter, class Options>
decltype(auto) argument(std::span<const Tensor> inputs, std::size_t position, const Options& options) {
  if constexpr (std::is_same_v<Parameter, Tensor>) {
    return position < inputs.size() ? inputs[position] : absent;
  } else if constexpr (std::is_same_v<Parameter, Options>) {
    return options;
  } else {
    return Parameter(inputs.begin() + std::min(position, inputs.size()), inputs.end());
  }
}

template <class Result, class... Parameters, std::size_t... positions>
void invoke(Result (*function)(const Parameters&...), std::index_sequence<positions...>, const Operator& op,
            std::span<const Tensor> inputs, std::span<const Attribute> attributes,
            std::span<Tensor> results) {
  typename decltype((std::type_identity<Parameters>(), ...))::type options;
  fill(op, &options, attributes);
  if constexpr (requires { options.out; })
    std::ranges::copy(results.first(std::min(results.size(), tensors_of(options.out).size())),
                      tensors_of(options.out).begin());
  Result result = function(argument<Parameters>(inputs, positions, options)...);
  std::ranges::move(tensors_of(result).first(std::min(results.size(), tensors_of(result).size())),
                    results.begin());
}

}  // namespace glue

/// The function takes its tensors, of which the last may be a vector, and then its options. It returns a
/// tensor, or a struct or an array of them, and its options' `out` has that type too.
template <class Result, class... Parameters>
const Operator& declare(Result (*function)(const Parameters&...), const Description& description,
                        std::initializer_list<OptionField> fields = {}) {
  return glue::declare(description, fields, [function](const auto&... arguments) {
    glue::invoke(function, std::index_sequence_for<Parameters...>(), arguments...);
  });
}

/// Of a function that is overloaded to do without its bias, the form that takes one.
template <class Result, class Options>
auto with_bias(Result (*function)(const Tensor&, const Tensor&, const Tensor&, const Options&)) {
  return function;
}

}  // namespace kernelry
