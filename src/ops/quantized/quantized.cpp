#include <kernelry/ops/quantized.hpp>

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/places.hpp>
#include <kernelry/extend/shapes.hpp>
#include <kernelry/extend/views.hpp>
#include <kernelry/ops/elementwise.hpp>
#include <kernelry/ops/indexing.hpp>
#include <kernelry/ops/matrix.hpp>

#include "ops/quantized/block_kernels.hpp"

namespace kernelry {
namespace {

const Operator& quantize_op = declare(quantize_blocks,
                                      {.name = "quantize",
                                       .family = "quantized",
                                       .inputs = "x",
                                       .results = "w",
                                       .dtypes = quantized_dtypes,
                                       .help = "The rows of x as blocks of q4_0, q8_0 or tq2_0, in u8."},
                                      {{"format", &BlockOptions::format}});
const Operator& dequantize_op =
    declare(static_cast<Tensor (*)(const Tensor&, const DequantizeOptions&)>(dequantize),
            {.name = "dequantize",
             .family = "quantized",
             .inputs = "bytes w",
             .dtypes = quantized_dtypes,
             .help = "The weights of the blocks along w's last dim."},
            {{"format", &DequantizeOptions::format}, {"dtype", &DequantizeOptions::dtype}});
const Operator& quantized_embedding_op =
    declare(quantized_embedding,
            {.name = "quantized_embedding",
             .family = "quantized",
             .inputs = "bytes w, index index",
             .dtypes = quantized_dtypes,
             .help = "The weights of the rows of w that an index of any shape names."},
            {{"format", &DequantizeOptions::format}, {"dtype", &DequantizeOptions::dtype}});
const Operator& quantized_matmul_op =
    declare(static_cast<Tensor (*)(const Tensor&, const Tensor&, const BlockOptions&)>(quantized_matmul),
            {.name = "quantized_matmul",
             .family = "quantized",
             .inputs = "x, bytes w",
             .dtypes = quantized_dtypes,
             .help = "x[..., K] times the transpose of w's weights [N, K]."},
            {{"format", &BlockOptions::format}});

const BlockFormat& format_named(const Call& call, const std::string& name) try {
  return find_block_format(name);
} catch (const Error& error) {
  call.raise(error.code(), error.what());
}

Shape weights_of(const Call& call, const Tensor& w, const BlockFormat& format) {
  call.check(w.rank() > 0 && w.size(-1) % format.bytes == 0,
             "w has shape {}, and its rows must be whole blocks of {}, of {} bytes", w.shape(), format.name,
             format.bytes);
  return with_size(w.shape(), w.rank() - 1, call.scaled(w.size(-1) / format.bytes, format.weights));
}

/// Contiguous, at a multiple of that many bytes.
Tensor aligned(Call& call, const Tensor& x, std::size_t alignment) {
  const Tensor& contiguous = call.contiguous(x);
  return address_alignment(contiguous) >= alignment ? contiguous : copy(contiguous);
}

/// A matrix's blocks, as weights.kr takes them. Words suit a thread that decodes a whole run.
struct Blocks {
  Blocks(Call& call, const Tensor& w, const BlockFormat& format, bool in_words = false)
      : bytes(aligned(call, w, 2 - format.bytes % 2)) {
    if (in_words && w.numel() % 4 == 0 && address_alignment(bytes) >= 4) unit = DType::u32;
    if (format.bytes % 2 == 0)
      units = reinterpret(bytes, unit, {w.numel() / static_cast<std::int64_t>(item_size(unit))}, {1});
  }

  Tensor bytes;
  Tensor units;
  DType unit = DType::u16;
};

void decode_rows(Call& call, const BlockFormat& format, const Tensor& w, const Tensor& index,
                 std::int64_t rows, const Shape& shape, const DequantizeOptions& options) {
  call.check(quantized_dtypes.contains(options.dtype), "dtype is {}, and must be f16, bf16 or f32",
             options.dtype);
  const Tensor& y = call.output(options.out, shape, options.dtype, Writes::contiguous);
  if (y.numel() == 0) return;
  const std::int64_t pack = call.device().is_cpu() || address_alignment(y) < 16 ? 1 : 8;
  const PlaceLaunch each(call.device(), y.numel() / y.size(-1), y.size(-1) / pack);
  const Blocks blocks(call, w, format);
  BlockKernels::of(format)
      .dequantize
      .get(call.device(), options.dtype, each.group,
           {bool(blocks.units), static_cast<int>(blocks.unit), bool(index), pack})
      .launch(each.groups, blocks.bytes, blocks.units, index, y, each.places, rows);
}

/// y[m, n] = x[m, k] w^T, where all are contiguous.
struct BlockMatmul {
  /// Where blocks are small, more columns share the work on x. Where they are large, memory is the limit.
  std::int64_t columns_on_gpu(std::int64_t rows) const {
    if (rows > 2 || format.bytes > format.weights) return 2;
    return rows == 1 && x.device().backend() != Backend::vulkan ? 8 : 4;
  }

  void by_rows() const {
    const Device device = x.device();
    const std::int64_t passes = ceil_div(size.m, 4), rows = ceil_div(size.m, passes);
    // The sums must fit the registers, of which a CPU's gang takes up to four for each.
    const std::int64_t columns = !device.properties().is_gpu ? (rows > 1 ? 1 : 2) : columns_on_gpu(rows);
    const Blocks w(call, blocks, format, !device.is_cpu());
    const int threads = device.is_cpu() ? cpu_gang : size.k > 1024 ? group_size(device, 128) : 32;
    BlockKernels::of(format)
        .few_rows.get(device, x.dtype(), {threads}, {bool(w.units), static_cast<int>(w.unit), rows, columns})
        .launch(Groups{passes, ceil_div(size.n, columns)}, w.bytes, w.units, x, y, size.m, size.n, size.k);
  }

  void by_tiles() const {
    const Blocks w(call, blocks, format);
    int run = static_cast<int>(16 / item_size(y.dtype()));
    while (run > 1 && !holds_packs(y, y.rank() - 1, run)) run /= 2;
    BlockKernels::of(format).tiles.launch(x.device(),
                                          {.size = size,
                                           .dtype = x.dtype(),
                                           .a_along_k = true,
                                           .b_along_k = true,
                                           .run = run,
                                           .arguments = {w.bytes, w.units, x, y},
                                           .constants = {bool(w.units), static_cast<int>(w.unit)}});
  }

  /// Each weight is decoded once, into a buffer of bounded size.
  void by_dequantizing() const {
    constexpr std::int64_t most_weights = 1 << 26;
    const std::int64_t step = round_up(ceil_div(size.n, ceil_div(size.n * size.k, most_weights)), 256);
    const Tensor rows = x.reshape({size.m, size.k}), results = y.reshape({size.m, size.n});
    for (std::int64_t first = 0; first < size.n; first += step)
      matmul(rows,
             dequantize(blocks.slice(0, first, first + step), {.format = format.name, .dtype = x.dtype()}),
             {.transpose_b = true, .out = results.slice(1, first, first + step)});
  }

  Call& call;
  const BlockFormat& format;
  Tensor x;
  const Tensor& blocks;
  const Tensor& y;
  GemmSize size;
};

Fit has_few_rows(const BlockMatmul& work) {
  const Device device = work.x.device();
  const std::int64_t loop_limit = device.properties().loop_limit;
  return fit_if(loop_limit == 0 || work.size.k < 8 * loop_limit, work.size.m <= (device.is_cpu() ? 24 : 8));
}

/// Tiles decode each weight again for every tile of rows, and while the tensor cores wait.
Fit has_many_rows(const BlockMatmul& work) {
  const Device device = work.x.device();
  return fit_if(work.size.k > 0, device.properties().is_gpu && (is_hopper(device) || work.size.m > 32));
}

const Variants<const BlockMatmul&> block_matmul_variants(
    "quantized matmul", {{"few_rows", VariantKind::portable, &BlockMatmul::by_rows, has_few_rows},
                         {"dequantized", VariantKind::portable, &BlockMatmul::by_dequantizing, has_many_rows},
                         {"tiles", VariantKind::portable, &BlockMatmul::by_tiles}});

}  // namespace

Shape QuantizedTensor::shape() const {
  const BlockFormat& found = find_block_format(format);
  return with_size(blocks.shape(), blocks.rank() - 1, blocks.size(-1) / found.bytes * found.weights);
}

Tensor quantize_blocks(const Tensor& x, const BlockOptions& options) {
  Call call(quantize_op, {x}, options);
  const BlockFormat& format = format_named(call, *options.format);
  call.check(format.encodes, "format is {}, which has no encoder", format.name);
  call.check(x.rank() > 0 && x.size(-1) % format.weights == 0,
             "x has shape {}, and its rows must be whole blocks of {}, of {} weights", x.shape(), format.name,
             format.weights);
  const Shape shape =
      with_size(x.shape(), x.rank() - 1, call.scaled(x.size(-1) / format.weights, format.bytes));
  const Tensor& w = call.output(options.out, shape, DType::u8, Writes::contiguous);
  const std::int64_t blocks = x.numel() / format.weights;
  // On the CPU a gang's lanes would lie far apart.
  const int threads = call.device().is_cpu() ? 1 : group_size(call.device(), 128);
  if (blocks > 0)
    BlockKernels::of(format)
        .quantize.get(call.device(), x.dtype(), {threads})
        .launch(Items{blocks}, call.contiguous(x), w, blocks);
  return call.finish();
}

Tensor dequantize(const Tensor& w, const DequantizeOptions& options) {
  Call call(dequantize_op, {w}, options);
  const BlockFormat& format = format_named(call, *options.format);
  const Shape shape = weights_of(call, w, format);
  decode_rows(call, format, w, {}, w.numel() / std::max<std::int64_t>(w.size(-1), 1), shape, options);
  return call.finish();
}

Tensor quantized_embedding(const Tensor& w, const Tensor& index, const DequantizeOptions& options) {
  Call call(quantized_embedding_op, {w, index}, options);
  const BlockFormat& format = format_named(call, *options.format);
  call.check(w.rank() == 2, "w has shape {}, and must have two dims", w.shape());
  call.check(index.rank() < max_rank, "index has shape {}, so the result would pass {} dims", index.shape(),
             max_rank);
  Shape shape = index.shape();
  shape.push_back(weights_of(call, w, format)[1]);
  const Tensor wide = index.dtype() == DType::i64 ? index : cast(index, {DType::i64});
  decode_rows(call, format, w, wide.contiguous(), w.size(0), shape, options);
  return call.finish();
}

Tensor quantized_matmul(const Tensor& x, const Tensor& w, const BlockOptions& options) {
  Call call(quantized_matmul_op, {x, w}, options);
  const BlockFormat& format = format_named(call, *options.format);
  const Shape weights = weights_of(call, w, format);
  call.check(weights.size() == 2 && x.rank() > 0 && x.size(-1) == weights[1],
             "x has shape {} and w's weights have {}, and they must be [..., K] and [N, K]", x.shape(),
             weights);
  const Tensor& y =
      call.output(options.out, with_size(x.shape(), x.rank() - 1, weights[0]), x.dtype(), Writes::contiguous);
  if (y.numel() == 0) return call.finish();
  const GemmSize size{1, y.numel() / weights[0], weights[0], weights[1]};
  block_matmul_variants.run({call.device(), x.dtype(), {size.m, size.n, size.k, format.bytes}},
                            {call, format, aligned(call, x, 16), w, y, size});
  return call.finish();
}

}  // namespace kernelry
