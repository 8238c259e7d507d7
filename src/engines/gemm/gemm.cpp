#include <kernelry/extend/gemm.hpp>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/kernel_types.hpp>

#include "engines/gemm/tilings.hpp"

namespace kernelry {
namespace {

#include <kernelry/structs/gemm.kr>

KernelTemplate::Description describe(const Gemm::Description& gemm, bool merges) {
  std::vector<KernelTemplate::Constant> constants{
      {"RUN", 4},     {"MERGE_LANES", merges}, {"TILE_M", 64},
      {"TILE_N", 64}, {"TILE_K", 32},          {"STAGES", 2},
      {"SPLIT", 0},   {"A_ALONG_K", 1},        {"B_ALONG_K", 0},
      {"TF32", 0},    {"PROMOTES", 0},         {"KR_TENSOR_CORES", 2}};
  constants.insert(constants.begin(), gemm.constants.begin(), gemm.constants.end());
  return {.module = std::string(gemm.module),
          .operation = std::string(gemm.name),
          .variant = merges ? "merge" : "",
          .file = std::string(gemm.file),
          .source = std::string(gemm.source),
          .dtypes = gemm.dtypes.list(),
          .workgroup_size = {128},
          .constants = std::move(constants)};
}

Shape sizes_of(const Gemm::Arguments& work) {
  const GemmSize& size = work.size;
  return {size.batches, size.m, size.n, size.k, work.a_along_k, work.b_along_k, work.is_tf32};
}

Fit fits_tensor_cores(const Gemm&, Device device, const Gemm::Arguments& work) {
  return fit_if(has_matrix_unit(device, work.dtype) && (work.dtype != DType::f32 || work.is_tf32));
}

}  // namespace

Gemm::Gemm(const Description& description)
    : tiles_(describe(description, false)), merge_(describe(description, true)) {}

const Variants<const Gemm&, Device, const Gemm::Arguments&> Gemm::variants_(
    "gemm",
    {{"tensor_cores", VariantKind::portable,
      [](const Gemm& gemm, Device device, const Arguments& work) { gemm.launch_tiles(device, work, true); },
      fits_tensor_cores},
     {"simt", VariantKind::portable, [](const Gemm& gemm, Device device, const Arguments& work) {
        gemm.launch_tiles(device, work, false);
      }}});

void Gemm::launch(Device device, const Arguments& arguments) const {
  const GemmSize& size = arguments.size;
  if (size.batches > 0 && size.m > 0 && size.n > 0)
    variants_.run({device, arguments.dtype, sizes_of(arguments)}, *this, device, arguments);
}

void Gemm::launch_tiles(Device device, const Arguments& arguments, bool tensor_cores) const {
  const auto& [size, dtype, a_along_k, b_along_k, run, given, own_constants, is_tf32, promotes] = arguments;
  const Tiling tiling = choose_tiling(device, arguments, tensor_cores, sizes_of(arguments));
  const bool is_split = tiling.parts > 1;
  const GemmPlan plan{size.m, size.n, size.k, tiling.steps, tiling.parts};
  const Tensor partials = is_split ? Tensor::empty({size.batches, tiling.parts, size.m, round_up(size.n, 4)},
                                                   widened(dtype), device)
                                   : Tensor();
  std::vector<KernelArgument> all(given.begin(), given.end());
  all.emplace_back(plan);
  if (is_split) all.emplace_back(partials);

  const auto launch = [&](const KernelTemplate& kernel, int threads, List<std::int64_t> constants,
                          const auto& grid) {
    std::vector<std::int64_t> values(arguments.constants.begin(), arguments.constants.end());
    values.insert(values.end(), constants.begin(), constants.end());
    kernel.get(device, arguments.dtype, {threads}, values)
        .launch(LaunchConfig{grid}, std::span<const KernelArgument>(all));
  };
  launch(
      tiles_, tiling.threads,
      {is_split ? 1 : run, 0, tiling.rows, tiling.columns, tiling.depth, tiling.stages, is_split, a_along_k,
       b_along_k, is_tf32, promotes && tensor_cores, tensor_cores ? 2 : 0},
      Groups{ceil_div(size.m, tiling.rows) * ceil_div(size.n, tiling.columns), tiling.parts, size.batches});
  if (!is_split) return;
  const int width = std::min(run, 4);
  const int lanes = tiling.parts > 16 ? 8 : 1;
  launch(merge_, group_size(device, 128), {width, lanes},
         Items{size.m * size.n / width * lanes, 1, size.batches});
}

}  // namespace kernelry
