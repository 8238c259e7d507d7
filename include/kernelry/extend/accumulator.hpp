#pragma once

#include <kernelry/extend/dtypes.hpp>
#include <kernelry/ops/elementwise.hpp>

namespace kernelry {

/// Where to add up a result term by term: the result itself, or f32 for an f16 or bf16 one.
class Accumulator {
public:
  /// The sums start as `initial`, or as zeros if that is absent.
  Accumulator(const Tensor& result, const Tensor& initial)
      : result_(result),
        sums_(widened(result.dtype()) == result.dtype()
                  ? result
                  : Tensor::empty(result.shape(), DType::f32, result.device())) {
    if (initial) {
      cast(initial, {.dtype = sums_.dtype(), .out = sums_});
    } else {
      full({.shape = sums_.shape(), .value = 0, .dtype = sums_.dtype(), .out = sums_});
    }
  }

  const Tensor& sums() const { return sums_; }
  void round_to_result() const { cast(sums_, {.dtype = result_.dtype(), .out = result_}); }

private:
  const Tensor& result_;
  Tensor sums_;
};

}  // namespace kernelry
