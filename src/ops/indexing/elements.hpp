#pragma once

#include <kernelry/extend/call.hpp>
#include <kernelry/extend/variants.hpp>

namespace kernelry {

/// Each element of the list, which has the index's shape, pairs with the table's element that the index names
/// along dim. They are on the call's device, with any strides. Of the scattered elements that share a place,
/// the last stays.
struct ElementMove {
  enum class Kind { gather, scatter, add };

  Kind kind;
  /// To add, it has the list's widened dtype.
  const Tensor& table;
  const Tensor& index;
  const Tensor& list;
  int dim;

  bool adds() const { return kind == Kind::add; }
  std::int64_t size() const { return table.rank() > 0 ? table.size(dim) : 1; }
  /// The table's stride along dim.
  std::int64_t step() const { return table.rank() > 0 ? table.strides()[dim] : 0; }
};

/// It gathers or scatters.
void move_elements(const Call& call, const ElementMove& move);

/// Makes the table x with the list scattered or added, in one pass through shared memory and in x's dtype.
void scatter_staged(Call& call, const Tensor& x, const ElementMove& move);
Fit fits_staging(Call& call, const Tensor& x, const ElementMove& move);

}  // namespace kernelry
