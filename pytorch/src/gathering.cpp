// The reductions, joins and lookups that every training step has many of. The package's Python has the
// others.
#include <ATen/WrapDimUtilsMulti.h>
#include <ATen/native/TypeProperties.h>

#include "generated.hpp"
#include "operators.hpp"

namespace kernelry::pytorch {
namespace {

using Type = std::optional<at::ScalarType>;

/// An empty list is all of them.
DimSet reduced_dims(const Tensor& x, at::IntArrayRef dims) {
  return all_dims(x.rank()) & (dims.empty() ? ~0U : at::dim_list_to_bitset(dims, x.rank()).to_ulong());
}

template <Tensor (*function)(const Tensor&, const ReduceOptions&)>
at::Tensor reduce(const at::Tensor& given, at::IntArrayRef dims, bool keepdim, Type type) {
  const Tensor x = view(given.to(type.value_or(given.scalar_type())));
  const DimSet reduced = reduced_dims(x, dims);
  const Tensor y = Tensor::empty(reduced_shape(x.shape(), reduced, keepdim), summed(x.dtype()), x.device());
  function(x, {reduced == all_dims(x.rank()) ? Integers() : to_integers(dims), keepdim, y});
  return type ? adopt(y).to(*type) : adopt(y);
}

const Reduction power_norm({.name = "vector_norm",
                            .source = R"(
  Total identity() { return Total(0); }
  Total lift(real x, real order, index_t position) {
    return Total(order == 2 ? x * x : order == 1 ? fabs(x) : order == 0 ? real(x != 0) : pow(fabs(x), order));
  }
  Total combine(Total a, Total b) { return Total(a.sum + b.sum); }
  void finish(out real y, real order, Total total, index_t count) {
    y = order == 2 ? sqrt(total.sum) : order == 1 || order == 0 ? total.sum : pow(total.sum, 1 / order);
  })",
                            .numbers = "order",
                            .state = "sum",
                            .ignores_position = true});

at::Tensor vector_norm(const at::Tensor& given, const at::Scalar& ord, at::IntArrayRef dims, bool keepdim,
                       Type type) {
  require(!ord.isComplex() && (given.is_floating_point() || given.is_complex()), "it takes no such numbers");
  const double order = ord.toDouble();
  require(given.numel() > 0 || (order >= 0 && std::isfinite(order)), "this order has no identity");
  const at::Tensor typed = given.to(type.value_or(given.scalar_type()));
  if (std::isinf(order)) return order > 0 ? typed.abs().amax(dims, keepdim) : typed.abs().amin(dims, keepdim);
  const Tensor x = view(typed.is_complex() ? typed.abs() : typed);
  const DimSet reduced = reduced_dims(x, dims);
  const Tensor y = Tensor::empty(reduced_shape(x.shape(), reduced, keepdim), x.dtype(), x.device());
  Call call = engine_call(engine_operator("vector_norm"), x.dtype(), x.device());
  power_norm.run(call, reduced, {x}, {y}, {order});
  return adopt(y);
}

at::Tensor join(const std::vector<at::Tensor>& all, std::int64_t given_dim) {
  require(!all.empty(), "there are no tensors");
  const at::ScalarType type = at::native::result_type(at::TensorList(all));
  std::vector<Tensor> parts;
  at::MemoryFormat format = all[0].suggest_memory_format();
  for (const at::Tensor& part : all) {
    require(part.dim() > 0, "a tensor has no dims");
    if (part.suggest_memory_format() != format) format = at::MemoryFormat::Contiguous;
    // An empty vector joins any shape.
    if (part.dim() > 1 || part.numel() > 0) parts.push_back(view(part.to(type)));
  }
  if (parts.empty()) return all[0].new_empty({0}, type);
  const int dim = normalize_dim("cat", given_dim, parts[0].rank());
  at::DimVector sizes(parts[0].shape().begin(), parts[0].shape().end());
  for (const Tensor& part : std::span(parts).subspan(1)) sizes[dim] += part.size(dim);
  at::Tensor joined = at::empty(sizes, at::device(to_torch(parts[0].device())).dtype(type), format);
  cat(parts, {dim, target(joined)});
  return joined;
}

Tensor select_slices(const Tensor& x, std::int64_t dim, const Tensor& index) {
  require(index.rank() <= 1, "the index is no vector");
  const Tensor slices = x.rank() == 0 ? x.reshape({1}) : x;
  Shape shape = slices.shape();
  shape[normalize_dim("index_select", dim, slices.rank())] = index.numel();
  const Tensor y = index_select(slices, index.reshape({index.numel()}),
                                {dim, Tensor::empty(shape, x.dtype(), x.device())});
  return x.rank() == 0 ? y.reshape({}) : y;
}

const Implement gathering_operators[] = {
    {"sum.dim_IntList", reduce<sum>},    {"mean.dim", reduce<mean>},
    {"linalg_vector_norm", vector_norm}, {"cat", join},
    {"index_select", select_slices},
};

}  // namespace
}  // namespace kernelry::pytorch
