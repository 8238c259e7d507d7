#include <kernelry/extend/gemm.hpp>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/views.hpp>

namespace kernelry {
namespace {

const KernelTemplate packing({.module = "matrix",
                              .operation = "pack",
                              .file = "engines/gemm/packing.kr",
                              .dtypes = {DType::f16, DType::bf16, DType::f32, DType::f64, DType::u8},
                              .workgroup_size = {4, 64},
                              .constants = {{"PARTS", 0}, {"BATCH_RANK", 1}}});

}  // namespace

Tensor packed_copy(const Tensor& x, Parts parts) {
  const bool is_split = parts >= Parts::left_split;
  const DType dtype = is_split ? DType::bf16 : x.dtype();
  const std::int64_t length = x.size(-1);
  const std::int64_t packs = ceil_div(length * item_size(dtype), 16);
  Shape shape = x.shape();
  shape[x.rank() - 1] = packs * 16 / static_cast<std::int64_t>(item_size(dtype)) * (is_split ? 6 : 1);
  Tensor packed = Tensor::empty(shape, dtype, x.device());
  if (packed.numel() == 0 || (parts == Parts::whole && shape == x.shape())) {
    if (packed.numel() > 0) packed.copy_from(x);
    return packed;
  }

  Shape sizes(std::span(x.shape().begin(), x.rank() - 1));
  Shape strides(std::span(x.strides().begin(), x.rank() - 1));
  collapse_dims(sizes, {&strides, 1});
  const int last = sizes.size() - 1;
  // Matrices, images and their filters all have three batch dims, and so share a kernel.
  std::vector<Scalar> batch;
  for (int d = last; d < 3; ++d) batch.insert(batch.end(), {1, 0});
  for (int d = 0; d < last; ++d) batch.insert(batch.end(), {sizes[d], strides[d]});
  const auto as_read = [](const Tensor& it) {
    return item_size(it.dtype()) == 1 ? reinterpret(it, DType::u8, it.shape(), it.strides()) : it;
  };
  // Four packs by eight lines fill whole sectors, whichever way x lies.
  const int across = packs < 4 ? 1 : 4;
  packing
      .get(x.device(), as_read(x).dtype(), {across, group_size(x.device()) / across},
           {static_cast<int>(parts), std::ssize(batch) / 2})
      .launch(Items{packs, sizes[last], x.numel() / length / sizes[last]}, as_read(x), as_read(packed),
              length, x.strides()[x.rank() - 1], sizes[last], strides[last], std::span<const Scalar>(batch));
  return packed;
}

}  // namespace kernelry
