// The operators that copy a box of a tensor, or all of it.
#include <kernelry/ops/indexing.hpp>

#include <kernelry/extend/declare.hpp>

#include "ops/indexing/indices.hpp"

namespace kernelry {
namespace {

const Operator& copy_op = declare(
    copy,
    {.name = "copy", .family = "indexing", .inputs = "x", .dtypes = any_dtype, .help = "x, bit for bit."});
const Operator& slice_op =
    declare(slice,
            {.name = "slice",
             .family = "indexing",
             .inputs = "x",
             .dtypes = any_dtype,
             .help = "A copy of a box of x. start and length have one integer for each dim."},
            {{"start", &SliceOptions::start}, {"length", &SliceOptions::length}});
const Operator& set_slice_op =
    declare(set_slice,
            {.name = "set_slice",
             .family = "indexing",
             .inputs = "x, src",
             .dtypes = any_dtype,
             .help = "x with src in place of the box at start, which has one integer for each dim."},
            {{"start", &SetSliceOptions::start}});

void check_box(const Call& call, const Shape& whole, const Integers& start, const Shape& box) {
  call.check(start.size() == whole.size() && box.size() == whole.size(),
             "x has shape {}, so the box's start {} and size {} must have {} dims", whole, start, box,
             whole.size());
  for (int d = 0; d < whole.size(); ++d) {
    if (start[d] >= 0 && start[d] <= whole[d] - box[d]) continue;
    call.raise(ErrorCode::index_out_of_range,
               message("a box of size {} at {} leaves x's shape {} along dim {}", {box, start, whole, d}));
  }
}

Tensor box_of(Tensor view, const Integers& start, const Shape& box) {
  for (int d = 0; d < box.size(); ++d) view = view.slice(d, start[d], start[d] + box[d]);
  return view;
}

}  // namespace

Tensor copy(const Tensor& x, const OutputOptions& options) {
  Call call(copy_op, {x}, options);
  call.output(options.out, x.shape(), x.dtype(), Writes::elementwise).copy_from(x);
  return call.finish();
}

Tensor slice(const Tensor& x, const SliceOptions& options) {
  Call call(slice_op, {x}, options);
  const Shape box = call.shape("length", *options.length);
  check_box(call, x.shape(), *options.start, box);
  call.output(options.out, box, x.dtype()).copy_from(box_of(x, *options.start, box));
  return call.finish();
}

Tensor set_slice(const Tensor& x, const Tensor& src, const SetSliceOptions& options) {
  Call call(set_slice_op, {x, src}, options);
  check_box(call, x.shape(), *options.start, src.shape());
  const Tensor& y = output_like(call, x, options.out, {src});
  y.copy_from(x);
  box_of(y, *options.start, src.shape()).copy_from(src);
  return call.finish();
}

}  // namespace kernelry
