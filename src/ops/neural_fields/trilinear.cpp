#include <kernelry/ops/neural_fields.hpp>

#include <kernelry/extend/accumulator.hpp>
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/operand_kernel.hpp>
#include <kernelry/extend/words.hpp>

namespace kernelry {
namespace {

const Operator& trilinear_op = declare(trilinear_interpolate,
                                       {.name = "trilinear_interpolate",
                                        .family = "neural_fields",
                                        .inputs = "grid, pos",
                                        .help = "The values [P, C] of grid[D, H, W, C] at pos[P, 3], which "
                                                "is (z, y, x) and is clamped to the grid."},
                                       {{"normalized", &TrilinearOptions::normalized}});
const Operator& trilinear_backward_op =
    declare(trilinear_interpolate_backward,
            {.name = "trilinear_interpolate_backward",
             .family = "neural_fields",
             .inputs = "g, pos",
             .results = "dgrid",
             .help = "The gradient of trilinear_interpolate for the grid. Points add in an order that varies "
                     "from run to run."},
            {{"normalized", &TrilinearBackwardOptions::normalized},
             {"grid_shape", &TrilinearBackwardOptions::grid_shape}});

KernelTemplate::Description trilinear_kernel(const char* name) {
  return {.module = "neural_fields",
          .operation = name,
          .file = "ops/neural_fields/trilinear.kr",
          .entry_point = name,
          .dtypes = floats.list(),
          .constants = {{"PACK", 1}}};
}

const KernelTemplate blend_corners(trilinear_kernel("trilinear_interpolate"));
const KernelTemplate spread(trilinear_kernel("trilinear_interpolate_backward"));

void check_grid(const Call& call, const Shape& grid, const Tensor& pos) {
  call.check(grid.size() == 4, "the grid has shape {}, and must have four dims", grid);
  call.check(pos.rank() == 2 && pos.size(1) == 3, "pos has shape {}, and must be [P, 3]", pos.shape());
  call.check(grid[0] > 0 && grid[1] > 0 && grid[2] > 0, "the grid has shape {}, and so no voxels", grid);
}

/// As the kernel's Sizes.
std::array<std::int64_t, 9> grid_sizes(const Tensor& grid, const Tensor& pos) {
  const Shape& shape = grid.shape();
  const Shape& strides = grid.strides();
  return {shape[0],   shape[1],   shape[2],   shape[3],  pos.size(0),
          strides[0], strides[1], strides[2], strides[3]};
}

}  // namespace

Tensor trilinear_interpolate(const Tensor& grid, const Tensor& pos, const TrilinearOptions& options) {
  Call call(trilinear_op, {grid, pos}, options);
  check_grid(call, grid.shape(), pos);
  const Tensor& y = call.output(options.out, {pos.size(0), grid.size(3)}, grid.dtype(), Writes::contiguous);
  if (y.numel() == 0) return call.finish();
  // A view is copied first only if the points read as many values as it has.
  const Tensor& voxels = 8 * y.numel() < grid.numel() ? call.input(grid) : call.contiguous(grid);
  const auto item = static_cast<std::int64_t>(item_size(grid.dtype()));
  const std::int64_t pack = !voxels.is_contiguous() ? 1 : Words(grid.size(3) * item, {voxels, y}).unit / item;
  blend_corners.get(call.device(), grid.dtype(), {group_size(call.device())}, {pack})
      .launch(Items{y.numel() / pack}, voxels, call.contiguous(pos), y, grid_sizes(voxels, pos),
              options.normalized);
  return call.finish();
}

Tensor trilinear_interpolate_backward(const Tensor& g, const Tensor& pos,
                                      const TrilinearBackwardOptions& options) {
  Call call(trilinear_backward_op, {g, pos}, options);
  const Shape grid = call.shape("grid_shape", *options.grid_shape);
  check_grid(call, grid, pos);
  call.check_shape(g, {pos.size(0), grid[3]});
  const Accumulator dgrid(call.output(options.out, grid, g.dtype(), Writes::contiguous), {});
  if (g.numel() > 0) {
    spread.get(call.device(), g.dtype(), {group_size(call.device())})
        .launch(Items{g.numel()}, call.contiguous(g), call.contiguous(pos), dgrid.sums(),
                grid_sizes(dgrid.sums(), pos), options.normalized);
  }
  dgrid.round_to_result();
  return call.finish();
}

}  // namespace kernelry
