// The operators that move rows and columns, as copies between views.
#include <kernelry/ops/matrix.hpp>

#include <kernelry/extend/call.hpp>
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/shapes.hpp>

namespace kernelry {
namespace {

const Operator& transpose_op =
    declare(transpose,
            {.name = "transpose",
             .family = "matrix",
             .inputs = "x",
             .dtypes = any_dtype,
             .help = "A copy of x with two dims swapped."},
            {{"dim0", &TransposeOptions::dim0}, {"dim1", &TransposeOptions::dim1}});
const Operator& swap_rows_op = declare(swap_rows,
                                       {.name = "swap_rows",
                                        .family = "matrix",
                                        .inputs = "inout a",
                                        .results = "a",
                                        .dtypes = any_dtype,
                                        .help = "Swaps rows i and j of each matrix, in place."},
                                       {{"i", &SwapOptions::i}, {"j", &SwapOptions::j}});
const Operator& swap_columns_op = declare(swap_columns,
                                          {.name = "swap_columns",
                                           .family = "matrix",
                                           .inputs = "inout a",
                                           .results = "a",
                                           .dtypes = any_dtype,
                                           .help = "Swaps columns i and j of each matrix, in place."},
                                          {{"i", &SwapOptions::i}, {"j", &SwapOptions::j}});
const Operator& get_column_op = declare(get_column,
                                        {.name = "get_column",
                                         .family = "matrix",
                                         .inputs = "a",
                                         .dtypes = any_dtype,
                                         .help = "A copy of column j of each matrix."},
                                        {{"j", &GetColumnOptions::j}});
const Operator& set_column_op = declare(set_column,
                                        {.name = "set_column",
                                         .family = "matrix",
                                         .inputs = "inout a, v",
                                         .results = "a",
                                         .dtypes = any_dtype,
                                         .help = "Puts v in column j of each matrix, in place."},
                                        {{"j", &SetColumnOptions::j}});

/// A row for dim -2, and a column for dim -1.
Tensor line_of(const Call& call, const Tensor& a, int dim, std::int64_t index) {
  call.check_least_rank("a", a.shape(), 2);
  call.check_index(index, a.size(dim));
  return a.select(dim, index);
}

Tensor swap_lines(const Operator& op, const Tensor& a, int dim, const SwapOptions& options) {
  Call call(op, {a}, options);
  const Tensor& changed = call.updated(a);
  const Tensor first = line_of(call, changed, dim, *options.i);
  const Tensor second = line_of(call, changed, dim, *options.j);
  const Tensor saved = Tensor::empty(first.shape(), a.dtype(), call.device());
  saved.copy_from(first);
  first.copy_from(second);
  second.copy_from(saved);
  return call.finish();
}

}  // namespace

Tensor transpose(const Tensor& x, const TransposeOptions& options) {
  Call call(transpose_op, {x}, options);
  const int first = call.dim(options.dim0, x.rank());
  const int second = call.dim(options.dim1, x.rank());
  const Tensor view = swapped(x, first, second);
  call.output(options.out, view.shape(), x.dtype()).copy_from(view);
  return call.finish();
}

Tensor swap_rows(const Tensor& a, const SwapOptions& options) {
  return swap_lines(swap_rows_op, a, -2, options);
}

Tensor swap_columns(const Tensor& a, const SwapOptions& options) {
  return swap_lines(swap_columns_op, a, -1, options);
}

Tensor get_column(const Tensor& a, const GetColumnOptions& options) {
  Call call(get_column_op, {a}, options);
  const Tensor column = line_of(call, a, -1, *options.j);
  call.output(options.out, column.shape(), a.dtype()).copy_from(column);
  return call.finish();
}

Tensor set_column(const Tensor& a, const Tensor& v, const SetColumnOptions& options) {
  Call call(set_column_op, {a, v}, options);
  const Tensor column = line_of(call, call.updated(a), -1, *options.j);
  call.check_shape(v, column.shape());
  column.copy_from(v);
  return call.finish();
}

}  // namespace kernelry
