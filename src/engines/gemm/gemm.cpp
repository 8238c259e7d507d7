#include <kernelry/extend/gemm.hpp>

#include <algorithm>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/views.hpp>

namespace kernelry {
namespace {

/// A workgroup's part of the result, and a thread's.
struct Tiling {
  int rows;
  int columns;
  int thread_rows;
  int thread_columns;
  /// The steps of k that are staged at once. Tensor cores stage 64 bytes.
  int depth = 16;

  int threads() const { return rows / thread_rows * (columns / thread_columns); }
  std::int64_t tiles(const GemmSize& size) const {
    return ceil_div(size.m, rows) * ceil_div(size.n, columns);
  }
};

/// The numbers of the tilings. Those after `large_for_more_threads` are only for the tuner.
enum Kind { large = 1, wide, medium, few_rows, few_columns, small, large_for_more_threads };
constexpr std::array<Tiling, 10> lane_tilings{{{128, 128, 16, 8, 8},
                                               {64, 128, 8, 8},
                                               {64, 64, 8, 4},
                                               {16, 256, 8, 4},
                                               {256, 16, 8, 4},
                                               {32, 32, 4, 4, 8},
                                               {128, 128, 8, 8},
                                               {128, 128, 16, 8},
                                               {128, 128, 8, 8, 8},
                                               {64, 256, 8, 16, 8}}};
constexpr std::array<Tiling, 10> tensor_tilings{{{128, 128, 8, 16},
                                                 {64, 64, 4, 8},
                                                 {64, 64, 4, 8},
                                                 {32, 64, 4, 8},
                                                 {64, 32, 4, 8},
                                                 {32, 32, 4, 8},
                                                 {128, 128, 8, 8},
                                                 {128, 64, 8, 8},
                                                 {64, 128, 4, 16},
                                                 {128, 64, 4, 16}}};

const Tunable tiling_kind("gemm tiling", {0, 1, 2, 3, 4, 5, 7, 8, 9, 10});
const Tunable waves("gemm groups a compute unit", {0, 1, 2, 3, 4, 6, 8});

/// Fewer steps of k would not outweigh a part's trip to memory.
constexpr std::int64_t shortest_span = 128;

Kind usual_kind(const DeviceProperties& device, const GemmSize& size, DType dtype, bool is_opencl_on_lanes) {
  if (!device.is_gpu || dtype == DType::f64) return medium;
  if (size.m <= 16 && size.n >= 256) return few_rows;
  if (size.n <= 16 && size.m >= 256 && size.k >= 256) return few_columns;
  const auto fills = [&](Kind kind) {
    const Tiling& tiling = lane_tilings[kind - 1];
    const bool wastes = 5 * round_up(size.m, tiling.rows) > 6 * round_up(size.m, 64) ||
                        5 * round_up(size.n, tiling.columns) > 6 * round_up(size.n, 64);
    return !wastes && size.batches * tiling.tiles(size) * std::max<std::int64_t>(size.k / 512, 1) >=
                          device.compute_units;
  };
  // NVIDIA's OpenCL compiler runs `large` at two thirds of the speed that CUDA's does.
  if (is_opencl_on_lanes && size.k >= 128 && fills(large)) return large_for_more_threads;
  return size.k > 128 && fills(large) ? large : fills(wide) ? wide : medium;
}

/// The steps of k in each split of split-K.
std::int64_t span_of_k(const DeviceProperties& device, const Tiling& tiling, const GemmSize& size,
                       std::int64_t parts) {
  std::int64_t span = parts > 1 ? std::max(ceil_div(size.k, parts), shortest_span) : size.k;
  if (device.loop_limit > 0) span = std::min(span, device.loop_limit / 64);
  return round_up(std::max<std::int64_t>(span, 1), tiling.depth);
}

KernelTemplate::Description describe(const Gemm::Description& gemm, const char* variant,
                                     const char* entry_point, bool tensor_cores = false) {
  std::vector<KernelTemplate::Constant> constants{
      {"TILE_M", 64}, {"TILE_N", 64},  {"TILE_K", 16},   {"THREAD_M", 4},  {"THREAD_N", 8},
      {"SPLIT", 1},   {"HAS_BIAS", 1}, {"A_ALONG_K", 1}, {"B_ALONG_K", 0}, {"WIDE_RESULT", 0}};
  constants.insert(constants.end(), gemm.constants.begin(), gemm.constants.end());
  return {.module = std::string(gemm.module),
          .operation = std::string(gemm.name),
          .variant = variant,
          .file = std::string(gemm.file),
          .source = std::string(gemm.source),
          .entry_point = entry_point,
          .dtypes = tensor_cores ? std::vector{DType::f16, DType::bf16, DType::f32} : floats.list(),
          .workgroup_size = {128},
          .defines = {{"TENSOR_CORES", tensor_cores ? "1" : "0"}},
          .constants = std::move(constants)};
}

Shape sizes_of(const Gemm::Arguments& arguments) {
  const GemmSize& size = arguments.size;
  return {size.batches,         size.m, size.n, size.k, arguments.a_along_k, arguments.b_along_k,
          arguments.allows_tf32};
}

/// A device that is no GPU can emulate them, for tests.
Fit fits_tensor_cores(const Gemm&, const Call& call, const Gemm::Arguments& arguments) {
  const bool may_round =
      item_size(call.dtype()) == 2 || (call.dtype() == DType::f32 && arguments.allows_tf32);
  const bool has_cores = multiplies_fragments(call.device());
  return fit_if(may_round && (has_cores || !call.device().properties().is_gpu), has_cores);
}

}  // namespace

Gemm::Gemm(const Description& description)
    : tiles_(describe(description, "", "multiply_tiles")),
      tensor_tiles_(describe(description, "tensor", "multiply_tiles", true)),
      merge_(describe(description, "merge", "merge_parts")) {}

const Variants<const Gemm&, const Call&, const Gemm::Arguments&> Gemm::variants_(
    "gemm",
    {{"tensor_cores", VariantKind::portable,
      [](const Gemm& gemm, const Call& call, const Arguments& arguments) {
        gemm.launch_tiles(call, arguments, true);
      },
      fits_tensor_cores},
     {"simt", VariantKind::portable, [](const Gemm& gemm, const Call& call, const Arguments& arguments) {
        gemm.launch_tiles(call, arguments, false);
      }}});

void Gemm::launch(const Call& call, const Arguments& arguments) const {
  const GemmSize& size = arguments.size;
  if (size.batches > 0 && size.m > 0 && size.n > 0)
    variants_.run({call.device(), call.dtype(), sizes_of(arguments)}, *this, call, arguments);
}

void Gemm::launch_tiles(const Call& call, const Arguments& arguments, bool tensor_cores) const {
  const GemmSize& size = arguments.size;
  const Device device = call.device();
  const DeviceProperties& properties = device.properties();
  const DType dtype = call.dtype();
  const auto pick = [&](std::int64_t usual, const Tunable& choice) {
    return pick_or(usual, choice, device, dtype, sizes_of(arguments));
  };

  const auto& tilings = tensor_cores ? tensor_tilings : lane_tilings;
  const Kind usual =
      usual_kind(properties, size, dtype, device.backend() == Backend::opencl && !tensor_cores);
  Tiling tiling = tilings.at(pick(usual, tiling_kind) - 1);
  for (const Kind smaller : {medium, small}) {
    const std::size_t staged =
        2 * item_size(widened(dtype)) * tiling.depth * (tiling.rows + tiling.columns + 16);
    if (tiling.threads() > workgroup_limit(device) ||
        staged > std::min<std::size_t>(properties.shared_memory, 48 << 10))
      tiling = tilings[smaller - 1];
  }
  if (tensor_cores) tiling.depth = 64 / static_cast<int>(item_size(dtype));

  const std::int64_t gpu_waves = tiling.rows * tiling.columns >= 128 * 128 || size.m <= 16 ? 2 : 4;
  const std::int64_t resident = properties.compute_units * pick(properties.is_gpu ? gpu_waves : 0, waves);
  const std::int64_t span =
      span_of_k(properties, tiling, size, resident / (size.batches * tiling.tiles(size)));
  const std::int64_t parts = std::max<std::int64_t>(ceil_div(size.k, span), 1);

  std::array<std::int64_t, KernelTemplate::max_constants> values{
      tiling.rows,           tiling.columns,
      tiling.depth,          tiling.thread_rows,
      tiling.thread_columns, parts > 1,
      bool(arguments.bias),  arguments.a_along_k,
      arguments.b_along_k,   arguments.c.dtype() != dtype};
  const std::span constants(
      values.begin(), std::copy(arguments.constants.begin(), arguments.constants.end(), values.begin() + 10));
  const Tensor partials =
      parts > 1 ? Tensor::empty({size.batches, parts, size.m, round_up(size.n, 4)}, widened(dtype), device)
                : Tensor();
  const std::array<std::int64_t, 5> sizes{size.m, size.n, size.k, span, parts};
  // An absent bias is never read, but its buffer needs some tensor.
  std::array<KernelArgument, 7> list{arguments.a, arguments.b, arguments.bias ? arguments.bias : arguments.a,
                                     arguments.c, 0,           sizes,
                                     partials};
  list[4].value = std::as_bytes(arguments.problem);

  const auto launch = [&](const KernelTemplate& kernel, const Tensor& a, const Tensor& b,
                          std::variant<Items, Groups> grid) {
    list[0] = a;
    list[1] = b;
    kernel.get(device, dtype, {tiling.threads()}, constants)
        .launch(LaunchConfig{grid}, std::span<const KernelArgument>(list.data(), parts > 1 ? 7 : 6));
  };
  const auto as_read = [&](const Tensor& operand) {
    return tensor_cores && dtype == DType::f16
               ? reinterpret(operand, DType::bf16, operand.shape(), operand.strides())
               : operand;
  };
  launch(tensor_cores ? tensor_tiles_ : tiles_, as_read(arguments.a), as_read(arguments.b),
         Groups{tiling.tiles(size), parts, size.batches});
  if (parts > 1)
    launch(merge_, arguments.a, arguments.b, Items{size.m * ceil_div(size.n, 4), 1, size.batches});
}

}  // namespace kernelry
