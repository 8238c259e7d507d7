#include "ops/indexing/repeats.hpp"

#include <bit>

#include <kernelry/extend/operand_kernel.hpp>
#include <kernelry/extend/shapes.hpp>
#include <kernelry/extend/walk.hpp>
#include <kernelry/ops/elementwise.hpp>

namespace kernelry {
namespace {

KernelTemplate::Description sifting_step(const char* name) {
  return {.module = "indexing",
          .operation = name,
          .file = "ops/indexing/repeats.kr",
          .entry_point = name,
          .dtypes = {DType::u32},
          .constants = {{"WIDE_INDICES", 1}}};
}

const KernelTemplate sift_short_lines(sifting_step("sift_short_lines"));
const KernelTemplate claim_slots(sifting_step("claim_slots"));
const KernelTemplate sift_by_claims(sifting_step("sift_by_claims"));

/// Up to here, comparing each entry with the later ones costs less than two more launches.
constexpr std::int64_t short_line = 32;

}  // namespace

Tensor sift_repeats(const Call& call, const Tensor& index, int dim, std::int64_t size) {
  const Device device = call.device();
  const Tensor entries = without_repeats(index, ~(1U << dim)).contiguous();
  const auto [outer, count, inner] = AroundDim(entries.shape(), dim);
  call.check(count <= INT32_MAX, "index has shape {}, and dim {} must be below 2^31", index.shape(), dim);
  // The claims take memory for the index, however large the table is.
  const std::int64_t slots = std::min<std::int64_t>(size, std::bit_ceil<std::uint64_t>(2 * count));
  const std::array lines{entries.numel(), count, inner, size, slots};
  const auto launch = [&](const KernelTemplate& step, const auto&... buffers) {
    step.get(device, DType::u32, {group_size(device)}, {index.dtype() == DType::i64})
        .launch(Items{entries.numel()}, entries, buffers..., lines);
  };

  const Tensor sifted = Tensor::empty(entries.shape(), index.dtype(), device);
  if (count <= short_line) {
    launch(sift_short_lines, sifted);
  } else {
    const Tensor claims =
        full({.shape = outer * slots * inner, .value = 0, .dtype = DType::u32, .device = device});
    launch(claim_slots, claims);
    launch(sift_by_claims, claims, sifted);
  }
  return sifted.expand(index.shape());
}

}  // namespace kernelry
