// The reductions that add, for the operators that are built on them.
#pragma once

#include <kernelry/extend/reduction.hpp>

namespace kernelry {

/// Of x, of a times b, and of x squared.
extern const Reduction float_sum;
extern const Reduction product_sum;
extern const Reduction square_sum;

}  // namespace kernelry
