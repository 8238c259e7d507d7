// Declares an operator, next to the C++ function that is its implementation:
//
//   const Operator& softmax_op = declare(softmax, {.name = "softmax", .family = "softmax", .inputs = "x",
//                                                  .help = "exp(x) over its sum along dim."},
//                                        {{"dim", &SoftmaxOptions::dim}});
#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <string_view>
#include <typeinfo>
#include <utility>

#include <kernelry/operator.hpp>

#include "operator/dtypes.hpp"
#include "operator/fields.hpp"

namespace kernelry {

/// The lists are separated by commas.
struct Description {
  std::string_view name;
  std::string_view aliases;
  std::string_view family;
  /// Each is `[inout] [statistic|index|condition] name`. A name ends in `?` if it is optional, and in `...`
  /// for a list.
  std::string_view inputs;
  std::string_view results = "y";
  DTypeSet dtypes = floats;
  std::string_view help;
};

/// The items of "a, b", without their spaces.
std::vector<std::string> split_list(std::string_view list, char separator = ',');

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

/// Every Operator is one of these.
class Declaration final : public Operator {
public:
  using Function = void (*)();
  /// Calls the function under its real type.
  using Invoke = void (*)(const Declaration&, std::span<const Tensor> inputs, std::span<const Attribute>,
                          std::span<Tensor> results);

  Declaration(const Description& description, std::initializer_list<OptionField> fields, Function function,
              Invoke invoke);

  /// Checks the attributes' types, and writes them to an options struct.
  void fill(void* options, std::span<const Attribute> attributes) const;
  /// The reverse, for an options struct of that type.
  std::vector<Attribute> attributes_of(const void* options, const std::type_info& type) const;

  const std::vector<OptionField> fields;
  const Function function;
  const Invoke invoke;
};

namespace glue {

/// A lone result, or the fields of a struct of results.
template <class Result>
auto tensors_of(Result& result) {
  if constexpr (sizeof(Result) == sizeof(Tensor)) {
    return std::array{&result};
  } else if constexpr (sizeof(Result) == 2 * sizeof(Tensor)) {
    auto& [first, second] = result;
    return std::array{&first, &second};
  } else {
    auto& [first, second, third] = result;
    return std::array{&first, &second, &third};
  }
}

inline const Tensor absent;

template <class Parameter, class Options>
decltype(auto) argument(std::span<const Tensor> inputs, std::size_t position, const Options& options) {
  if constexpr (std::is_same_v<Parameter, Tensor>) {
    return position < inputs.size() ? inputs[position] : absent;
  } else if constexpr (std::is_same_v<Parameter, Options>) {
    return options;
  } else {
    return Parameter(inputs.begin(), inputs.end());
  }
}

template <class Result, class... Parameters>
void invoke(const Declaration& declaration, std::span<const Tensor> inputs,
            std::span<const Attribute> attributes, std::span<Tensor> results) {
  typename decltype((std::type_identity<Parameters>(), ...))::type options;
  declaration.fill(&options, attributes);
  if constexpr (requires { options.out; }) {
    const auto outputs = tensors_of(options.out);
    for (std::size_t i = 0; i < outputs.size(); ++i) *outputs[i] = results[i];
  }
  const auto function = reinterpret_cast<Result (*)(const Parameters&...)>(declaration.function);
  Result result = [&]<std::size_t... positions>(std::index_sequence<positions...>) {
    return function(argument<Parameters>(inputs, positions, options)...);
  }
  (std::index_sequence_for<Parameters...>());
  const auto tensors = tensors_of(result);
  for (std::size_t i = 0; i < tensors.size(); ++i) results[i] = std::move(*tensors[i]);
}

}  // namespace glue

/// The function takes its tensors, or one vector of them, and then its options.
template <class Result, class... Parameters>
const Operator& declare(Result (*function)(const Parameters&...), const Description& description,
                        std::initializer_list<OptionField> fields = {}) {
  return *new Declaration(description, fields, reinterpret_cast<Declaration::Function>(function),
                          &glue::invoke<Result, Parameters...>);
}

/// Of a function that is overloaded to do without its bias, the form that takes one.
template <class Result, class Options>
auto with_bias(Result (*function)(const Tensor&, const Tensor&, const Tensor&, const Options&)) {
  return function;
}

}  // namespace kernelry
