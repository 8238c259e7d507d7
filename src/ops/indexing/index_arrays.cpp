// NumPy's indexing by arrays. They become one flat index, of slices.
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/views.hpp>
#include <kernelry/ops/elementwise.hpp>
#include <kernelry/ops/indexing.hpp>
#include <kernelry/ops/reduction.hpp>

namespace kernelry {
namespace {

const Operator& index_op = declare(index,
                                   {.name = "index",
                                    .family = "indexing",
                                    .inputs = "x, index indices...",
                                    .dtypes = any_dtype,
                                    .help = "What the indices name in the dims from dim on, as in NumPy. "
                                            "They broadcast, and a negative one counts from the end."},
                                   {{"dim", &IndexOptions::dim}});
const Operator& index_put_op = declare(index_put,
                                       {.name = "index_put",
                                        .family = "indexing",
                                        .inputs = "inout x, values, index indices...",
                                        .results = "x",
                                        .dtypes = any_dtype,
                                        .help = "Assigns to what index would read. Of repeated places the "
                                                "last wins, and a bad index leaves x as it was."},
                                       {{"dim", &IndexPutOptions::dim}});

const KernelTemplate add_coordinate({.module = "indexing",
                                     .operation = "add_coordinate",
                                     .file = "ops/indexing/coordinates.kr",
                                     .dtypes = {DType::i32, DType::i64}});

std::vector<TensorRef> with_list(std::vector<TensorRef> first, const std::vector<Tensor>& list) {
  first.insert(first.end(), list.begin(), list.end());
  return first;
}

/// x as [outer, named, inner], and the places along its middle.
struct NamedPlaces {
  NamedPlaces(Call& call, const Tensor& x, const std::vector<Tensor>& indices, std::int64_t first) {
    const int dim = call.dim(first, x.rank()), end = dim + static_cast<int>(indices.size());
    call.check(!indices.empty() && end <= x.rank(),
               "x has shape {}, so from dim {} on it takes 1 to {} indices, and not {}", x.shape(), dim,
               x.rank() - dim, indices.size());
    Shape together;
    for (const Tensor& each : indices) {
      const auto both = broadcast_shapes(together, each.shape());
      if (!both)
        call.raise(ErrorCode::index_out_of_range,
                   message("indices of shapes {} and {} do not broadcast", {together, each.shape()}));
      together = *both;
    }
    call.check(x.rank() - std::ssize(indices) + together.size() <= max_rank,
               "the indices have shape {}, so the result would pass {} dims", together, max_rank);
    for (int d = 0; d < x.rank(); ++d) {
      parts[d < dim ? 0 : d < end ? 1 : 2] *= x.size(d);
      for (int i = 0; d == dim && i < together.size(); ++i) shape.push_back(together[i]);
      if (d < dim || d >= end) shape.push_back(x.size(d));
    }
    const std::int64_t count = checked_numel(together, DType::i64);
    places = Tensor::empty({count}, DType::i64, call.device());
    named = {parts[0], count, parts[2]};
    std::int64_t weight = 1;
    for (int d = end - 1; d >= dim && count > 0; weight *= x.size(d--)) {
      const Tensor coordinates = call.input(indices[d - dim]).expand(together).contiguous();
      add_coordinate.get(call.device(), coordinates.dtype(), {group_size(call.device())})
          .launch(Items{count}, coordinates, places, count, x.size(d), weight, d == end - 1);
    }
  }

  Shape parts{1, 1, 1};
  /// Of what they name: as a result, and as three dims.
  Shape shape;
  Shape named;
  Tensor places;
};

}  // namespace

Tensor index(const Tensor& x, const std::vector<Tensor>& indices, const IndexOptions& options) {
  Call call(index_op, with_list({x}, indices), options);
  const NamedPlaces at(call, x, indices, options.dim);
  const Tensor& y = call.output(options.out, at.shape, x.dtype(), Writes::contiguous);
  index_select(call.input(x).reshape(at.parts), at.places, {.dim = 1, .out = y.reshape(at.named)});
  return call.finish();
}

Tensor index_put(const Tensor& x, const Tensor& values, const std::vector<Tensor>& indices,
                 const IndexPutOptions& options) {
  Call call(index_put_op, with_list({x, values}, indices), options);
  const NamedPlaces at(call, x, indices, options.dim);
  call.check(broadcast_shapes(values.shape(), at.shape) == at.shape,
             "values has shape {}, and must broadcast to {}", values.shape(), at.shape);
  const Tensor& target = call.updated(x);
  if (at.places.numel() == 0) return call.finish();
  // One bad place spoils them all: its sign fills the bits.
  bitwise_or(at.places, clamp(amin(at.places), {.max = 0}), {.out = at.places});
  const Tensor parts = target.reshape(at.parts);
  index_copy(parts, at.places, call.input(values).expand(at.shape).reshape(at.named),
             {.dim = 1, .out = parts});
  if (!may_overlap(parts, target)) target.copy_from(parts.reshape(x.shape()));
  return call.finish();
}

}  // namespace kernelry
