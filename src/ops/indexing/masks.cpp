// The operators whose result has an entry for each true value of a mask.
#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/kernel_template.hpp>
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
                         .constants = {{"ROUNDS", 16}, {"WORDS", 1}}});
}

const KernelTemplate count_true = mask_kernel("count_true", {DType::u32});
const KernelTemplate select_true = mask_kernel("select_true", word_dtypes);
const KernelTemplate locate_true = mask_kernel("locate_true", {DType::u32});

/// A contiguous mask, with the running count of its true values.
class CountedMask {
public:
  explicit CountedMask(const Tensor& mask) : mask_(mask.contiguous()), device_(mask.device()) {
    if (mask.numel() == 0) return;
    const Tensor counts = Tensor::empty({groups() * threads() / lanes()}, DType::u32, device_);
    count_true.get(device_, DType::u32, {threads()}, {rounds()})
        .launch(Groups{groups()}, mask_, counts, mask.numel());
    ends_ = cumsum(counts);
    count = ends_.select(0, -1).item<std::int64_t>();
  }

  void launch(const KernelTemplate& kernel, DType dtype, std::int64_t words, const auto&... arguments) const {
    if (count > 0)
      kernel.get(device_, dtype, {threads()}, {rounds(), words})
          .launch(Groups{groups()}, mask_, ends_, arguments...);
  }

  std::int64_t count = 0;

private:
  /// On the CPU one thread goes along a long stretch.
  int threads() const { return device_.is_cpu() ? 1 : group_size(device_); }
  std::int64_t rounds() const { return device_.is_cpu() ? 4096 : 16; }
  std::int64_t lanes() const {
    const int width = std::max<int>(device_.properties().subgroup_size, 1);
    return threads() % width == 0 ? width : 1;
  }
  std::int64_t groups() const { return ceil_div(mask_.numel(), threads() * rounds()); }

  Tensor mask_;
  Device device_;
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
  found.launch(select_true, words.dtype, words.pack, words.of(values), words.of(y), values.numel());
  return call.finish();
}

}  // namespace kernelry
