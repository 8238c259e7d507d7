// The operators whose result has an entry for each true value of a mask.
#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/views.hpp>
#include <kernelry/extend/words.hpp>
#include <kernelry/ops/elementwise.hpp>
#include <kernelry/ops/indexing.hpp>
#include <kernelry/ops/reduction.hpp>

namespace kernelry {
namespace {

const Operator& nonzero_op =
    declare(nonzero, {.name = "nonzero",
                      .family = "indexing",
                      .inputs = "x",
                      .dtypes = any_dtype,
                      .help = "The i64 coordinates of the values that are not zero, as [count, dims]."});
const Operator& masked_select_op =
    declare(masked_select, {.name = "masked_select",
                            .family = "indexing",
                            .inputs = "x, condition mask",
                            .dtypes = any_dtype,
                            .help = "The values where the mask is true, as a vector. The two broadcast."});

KernelTemplate mask_kernel(const char* entry_point, DTypeSet dtypes) {
  return KernelTemplate({.module = "indexing",
                         .operation = entry_point,
                         .file = "ops/indexing/masks.kr",
                         .entry_point = entry_point,
                         .dtypes = dtypes.list(),
                         .constants = {{"WORDS", 1}}});
}

const KernelTemplate count_true = mask_kernel("count_true", {DType::u32});
const KernelTemplate select_true = mask_kernel("select_true", word_dtypes);
const KernelTemplate locate_true = mask_kernel("locate_true", {DType::u32});

/// A mask as bits, with the running count of its true values.
class CountedMask {
public:
  explicit CountedMask(const Tensor& mask)
      : device_(mask.device()),
        threads_(group_size(device_)),
        groups_(ceil_div(mask.numel(), 32 * threads_)) {
    if (mask.numel() == 0) return;
    words_ = Tensor::empty({groups_ * threads_}, DType::u32, device_);
    const Tensor counts = Tensor::empty({groups_}, DType::u32, device_), flat = mask.contiguous();
    count_true.get(device_, DType::u32, {threads_})
        .launch(Groups{groups_}, address_alignment(flat) >= 16 ? flat : copy(flat), words_, counts,
                mask.numel());
    ends_ = cumsum(counts);
    count = ends_.select(0, -1).item<std::int64_t>();
  }

  void launch(const KernelTemplate& kernel, DType dtype, std::int64_t words, const auto&... arguments) const {
    if (count > 0)
      kernel.get(device_, dtype, {threads_}, {words}).launch(Groups{groups_}, words_, ends_, arguments...);
  }

  std::int64_t count = 0;

private:
  Device device_;
  int threads_;
  std::int64_t groups_;
  Tensor words_;
  Tensor ends_;
};

}  // namespace

Tensor nonzero(const Tensor& x, const OutputOptions& options) {
  Call call(nonzero_op, {x}, options);
  const CountedMask found(x.dtype() == DType::boolean ? x : cast(call.input(x), {DType::boolean}));
  const Tensor& y = call.output(options.out, {found.count, x.rank()}, DType::i64, Writes::contiguous);
  const std::vector<Scalar> sizes(x.shape().begin(), x.shape().end());
  if (x.rank() > 0)
    found.launch(locate_true, DType::u32, x.rank(), y, x.numel(), std::span<const Scalar>(sizes));
  return call.finish();
}

Tensor masked_select(const Tensor& x, const Tensor& mask, const OutputOptions& options) {
  Call call(masked_select_op, {x, mask}, options);
  const Shape shape = call.broadcast_shape();
  const CountedMask found(call.input(mask).expand(shape));
  const Tensor& y = call.output(options.out, {found.count}, x.dtype(), Writes::contiguous);
  const Tensor values = call.input(x).expand(shape).contiguous();
  const Words words(static_cast<std::int64_t>(item_size(x.dtype())), {});
  found.launch(select_true, words.dtype, words.pack, words.of(values), words.of(y));
  return call.finish();
}

}  // namespace kernelry
