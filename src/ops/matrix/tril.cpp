#include <cstring>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/blocks.hpp>
#include <kernelry/extend/cpu/parallel.hpp>
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/operand_kernel.hpp>
#include <kernelry/extend/variants.hpp>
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

void tril_on_cpu(const Tensor& a, const Tensor& y, std::int64_t diagonal) {
  const std::int64_t rows = a.size(-2);
  const std::int64_t columns = a.size(-1);
  const std::size_t item = item_size(a.dtype());
  const auto body = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      const std::int64_t kept = std::clamp<std::int64_t>(row % rows + diagonal + 1, 0, columns);
      std::memmove(element_address(y, row * columns), element_address(a, row * columns), kept * item);
      std::memset(element_address(y, row * columns + kept), 0, (columns - kept) * item);
    }
  };
  cpu::parallel_for(a.numel() / columns, ceil_div(elements_per_task, columns), std::cref(body));
}

void tril_on_gpu(const Tensor& a, const Tensor& y, std::int64_t diagonal) {
  const auto item = static_cast<std::int64_t>(item_size(a.dtype()));
  const Words words(a.size(-1) * item, {a, y});
  // An element must be whole words.
  const DType word = Words(item, {}).dtype;
  const auto word_size = static_cast<std::int64_t>(item_size(word));
  const std::int64_t total = a.numel() * item / word_size;
  const std::int64_t pack = words.unit / word_size;
  tril_kernel.get(a.device(), word, {group_size(a.device())}, {pack})
      .launch(Items{total / pack}, reinterpret(a, word, {total}, {1}), reinterpret(y, word, {total}, {1}),
              total, a.size(-2), a.size(-1) * item / word_size, item / word_size, diagonal);
}

const auto tril_variants = cpu_and_portable("tril", tril_on_cpu, tril_on_gpu);

}  // namespace

Tensor tril(const Tensor& a, const TrilOptions& options) {
  Call call(tril_op, {a}, options);
  call.check_least_rank("a", a.shape(), 2);
  const Tensor& y = call.output(options.out, a.shape(), a.dtype(), Writes::contiguous_in_place);
  const std::int64_t diagonal = std::clamp(options.diagonal, -a.size(-2), a.size(-1));
  if (y.numel() > 0) tril_variants.run({call.device()}, call.contiguous_for(y, a), y, diagonal);
  return call.finish();
}

}  // namespace kernelry
