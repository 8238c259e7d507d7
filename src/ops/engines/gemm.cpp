#include "ops/engines/gemm.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"

namespace kernelry {
namespace {

/// A workgroup's square of the result, and a thread's.
struct Tiling {
  int tile;
  int per_thread;

  int threads() const { return tile / per_thread * (tile / per_thread); }
  std::int64_t tiles(const GemmSize& size) const { return ceil_div(size.m, tile) * ceil_div(size.n, tile); }
};

constexpr Tiling large{128, 8};
constexpr Tiling medium{64, 4};
constexpr Tiling small{32, 4};
/// The steps of k that a workgroup stages at once.
constexpr int tile_k = 16;
/// About as many as a large GPU runs at once.
constexpr std::int64_t wanted_tile_groups = 256;

Tiling choose_tiling(const Call& call, const GemmSize& size) {
  const DeviceProperties& device = call.device().properties();
  const auto fits = [&](const Tiling& tiling) {
    const std::size_t staged = 2 * tile_k * (tiling.tile + 4) * item_size(widened(call.dtype()));
    return tiling.threads() <= device.max_workgroup_size && staged <= device.shared_memory;
  };
  const bool fills_large = std::min(size.m, size.n) > medium.tile && size.batches * large.tiles(size) >= 128;
  if (device.is_gpu && call.dtype() != DType::f64 && fills_large && fits(large)) return large;
  return fits(medium) ? medium : small;
}

/// The steps of k in each part of a split product.
std::int64_t span_of_k(const DeviceProperties& device, std::int64_t groups, std::int64_t k) {
  std::int64_t span = k;
  if (device.is_gpu && 2 * groups < wanted_tile_groups)
    span = std::max<std::int64_t>(k / (wanted_tile_groups / groups), 256);
  if (device.loop_limit > 0) span = std::min(span, device.loop_limit / 64);
  return round_up(std::max<std::int64_t>(span, 1), tile_k);
}

BuiltinKernel::Description describe(const Gemm::Description& gemm, const char* variant,
                                    const char* entry_point) {
  std::vector<BuiltinKernel::Constant> constants{{"TILE", medium.tile}, {"PER_THREAD", medium.per_thread},
                                                 {"SPLIT", 1},          {"HAS_BIAS", 1},
                                                 {"A_ALONG_K", 1},      {"B_ALONG_K", 0}};
  constants.insert(constants.end(), gemm.constants.begin(), gemm.constants.end());
  return {.module = std::string(gemm.module),
          .operation = std::string(gemm.name),
          .variant = variant,
          .file = std::string(gemm.file),
          .entry_point = entry_point,
          .dtypes = floats.list(),
          .workgroup_size = {medium.threads()},
          .defines = {{"TILE_K", std::to_string(tile_k)}},
          .constants = std::move(constants)};
}

}  // namespace

Gemm::Gemm(const Description& description)
    : tiles_(describe(description, "", "multiply_tiles")),
      merge_(describe(description, "merge", "merge_parts")) {}

void Gemm::launch(const Call& call, const Arguments& arguments) const {
  const GemmSize& size = arguments.size;
  if (size.batches == 0 || size.m == 0 || size.n == 0) return;
  const Device device = call.device();
  const Tiling tiling = choose_tiling(call, size);
  const std::int64_t span = span_of_k(device.properties(), size.batches * tiling.tiles(size), size.k);
  const std::int64_t parts = std::max<std::int64_t>(ceil_div(size.k, span), 1);

  std::array<std::int64_t, BuiltinKernel::max_constants> values{tiling.tile,         tiling.per_thread,
                                                                parts > 1,           bool(arguments.bias),
                                                                arguments.a_along_k, arguments.b_along_k};
  const std::span constants(
      values.begin(), std::copy(arguments.constants.begin(), arguments.constants.end(), values.begin() + 6));
  const Tensor partials =
      parts > 1 ? Tensor::empty({size.batches, parts, size.m, size.n}, widened(call.dtype()), device)
                : Tensor();
  const std::array<std::int64_t, 5> sizes{size.m, size.n, size.k, span, parts};
  // An absent bias is never read, but its buffer needs some tensor.
  std::array<KernelArgument, 7> list{arguments.a, arguments.b, arguments.bias ? arguments.bias : arguments.a,
                                     arguments.c, 0,           sizes,
                                     partials};
  list[4].value = std::as_bytes(arguments.problem);

  const auto launch = [&](const BuiltinKernel& kernel, std::variant<Items, Groups> grid) {
    kernel.get(device, call.dtype(), {tiling.threads()}, constants)
        .launch(LaunchConfig{grid}, std::span<const KernelArgument>(list.data(), parts > 1 ? 7 : 6));
  };
  launch(tiles_, Groups{tiling.tiles(size), parts, size.batches});
  if (parts > 1) launch(merge_, Items{size.m * ceil_div(size.n, 4), 1, size.batches});
}

}  // namespace kernelry
