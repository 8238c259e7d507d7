#include "compiler/ir/operations.hpp"

namespace kernelry::dialect {

Bits fold(Op op, ScalarType type, Bits a, Bits b) {
  return visit_op(op, [&](auto which) {
    return visit_scalar(type, [&]<class T>(T) {
      return to_bits(apply<decltype(which)::value>(from_bits<T>(a), from_bits<T>(b)));
    });
  });
}

Bits fold_conversion(ScalarType to, ScalarType from, Bits value) {
  return visit_scalar(to, [&]<class To>(To) {
    return visit_scalar(
        from, [&]<class From>(From) { return to_bits(convert_number<To>(from_bits<From>(value))); });
  });
}

}  // namespace kernelry::dialect
