#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/places.hpp>
#include <kernelry/extend/words.hpp>
#include <kernelry/ops/matrix.hpp>

namespace kernelry {
namespace {

const Operator& tril_op = declare(tril,
                                  {.name = "tril",
                                   .family = "matrix",
                                   .inputs = "a",
                                   .dtypes = any_dtype,
                                   .help = "Each matrix with zeros where column - row > diagonal."},
                                  {{"diagonal", &TrilOptions::diagonal}});

const KernelTemplate tril_kernel({.module = "matrix",
                                  .operation = "tril",
                                  .file = "ops/matrix/tril.kr",
                                  .dtypes = word_dtypes.list(),
                                  .constants = {{"PACK", 4}}});

void keep_lower(const Tensor& a, const Tensor& y, std::int64_t diagonal) {
  const auto item = static_cast<std::int64_t>(item_size(a.dtype()));
  // An element must be whole words.
  const DType word = Words(item, {}).dtype;
  const auto word_size = static_cast<std::int64_t>(item_size(word));
  const std::int64_t total = a.numel() * item / word_size;
  const std::int64_t pack = a.device().is_cpu() ? 1 : Words(a.size(-1) * item, {a, y}).unit / word_size;
  const PlaceLaunch each(a.device(), a.numel() / a.size(-1), a.size(-1) * item / word_size / pack);
  tril_kernel.get(a.device(), word, each.group, {pack})
      .launch(each.groups, reinterpret(a, word, {total}, {1}), reinterpret(y, word, {total}, {1}),
              each.places, Divisor(a.size(-2)), item / word_size, diagonal);
}

}  // namespace

Tensor tril(const Tensor& a, const TrilOptions& options) {
  Call call(tril_op, {a}, options);
  call.check_least_rank("a", a.shape(), 2);
  const Tensor& y = call.output(options.out, a.shape(), a.dtype(), Writes::contiguous_in_place);
  const std::int64_t diagonal = std::clamp(options.diagonal, -a.size(-2), a.size(-1));
  if (y.numel() > 0) keep_lower(call.contiguous_for(y, a), y, diagonal);
  return call.finish();
}

}  // namespace kernelry
