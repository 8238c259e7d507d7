// A row of a table of elementwise functions: its declaration, its kernel, its CPU implementation and its C++
// function. The expression is in the dialect, and may call <kernelry/functions.kr>.
#pragma once

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/elementwise.hpp>
#include <kernelry/ops/elementwise.hpp>

namespace kernelry {

/// Applies the function to all of the call's inputs, broadcast together, and finishes the call.
Tensor map_elements(Call& call, const Elementwise& function, List<TensorRef> inputs, const Tensor& out,
                    List<Scalar> numbers = {});

inline constexpr std::string_view promoted_pair = "promoted a, promoted b";
inline constexpr std::string_view elementwise_helpers = "kernelry/functions.kr";

}  // namespace kernelry

#define KERNELRY_ELEMENTWISE(function, input_names, number_names, dtype_set, expression, help_text, fields) \
  const Operator& function##_op = declare(function,                                                         \
                                          {.name = #function,                                               \
                                           .family = "elementwise",                                         \
                                           .inputs = (input_names),                                         \
                                           .dtypes = (dtype_set),                                           \
                                           .help = (help_text)},                                            \
                                          fields);                                                          \
  const Elementwise function##_elements({.module = "elementwise",                                           \
                                         .name = #function,                                                 \
                                         .dtypes = (dtype_set),                                             \
                                         .inputs = (input_names),                                           \
                                         .numbers = (number_names),                                         \
                                         .outputs = "result",                                               \
                                         .body = "result = " expression,                                    \
                                         .file = elementwise_helpers})

#define KERNELRY_UNARY(function, dtypes, expression, help)               \
  KERNELRY_ELEMENTWISE(function, "x", "", dtypes, expression, help, {}); \
  Tensor function(const Tensor& x, const OutputOptions& options) {       \
    Call call(function##_op, {x}, options);                              \
    return map_elements(call, function##_elements, {x}, options.out);    \
  }

// Of floats and complex numbers, as the dialect and <kernelry/complex.kr> name it. Whole numbers become f32.
#define KERNELRY_MATH(function, help)                                                 \
  KERNELRY_ELEMENTWISE(function, "promoted x", "", floats | complexes,                \
                       "by_kind(x, " #function ", complex_" #function ")", help, {}); \
  Tensor function(const Tensor& x, const OutputOptions& options) {                    \
    Call call(function##_op, {x}, options);                                           \
    return map_elements(call, function##_elements, {x}, options.out);                 \
  }

#define KERNELRY_BINARY(function, inputs, dtypes, expression, help)                 \
  KERNELRY_ELEMENTWISE(function, inputs, "", dtypes, expression, help, {});         \
  Tensor function(const Tensor& a, const Tensor& b, const OutputOptions& options) { \
    Call call(function##_op, {a, b}, options);                                      \
    return map_elements(call, function##_elements, {a, b}, options.out);            \
  }

#define KERNELRY_WITH_SCALAR(function, dtypes, expression, help)         \
  KERNELRY_ELEMENTWISE(function, "x", "value", dtypes, expression, help, \
                       {OptionField("value", &ScalarOptions::value)});   \
  Tensor function(const Tensor& x, const ScalarOptions& options) {       \
    Call call(function##_op, {x}, options);                              \
    return map_elements(call, function##_elements, {x}, options.out,     \
                        {call.number("value", *options.value)});         \
  }
