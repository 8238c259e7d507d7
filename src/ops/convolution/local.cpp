#include "ops/convolution/local.hpp"

#include <cstring>

#include <kernelry/extend/cpu/blocks.hpp>
#include <kernelry/extend/cpu/gemm.hpp>
#include <kernelry/extend/gemm.hpp>
#include <kernelry/extend/variants.hpp>

namespace kernelry {
namespace {

const Gemm local_gemm({.module = "convolution",
                       .name = "locally_connected",
                       .file = "ops/convolution/local.kr",
                       .constants = {{"PASS", 1},
                                     {"Y_TAPS", 3},
                                     {"X_TAPS", 3},
                                     {"Y_STRIDE", 2},
                                     {"X_STRIDE", 2},
                                     KernelTemplate::presence_of("bias")}});

#include "ops/convolution/local_plan.kr"

struct LocalPlaces : LocalProblem {
  const WindowAxis& down() const { return window.y; }
  const WindowAxis& across() const { return window.x; }

  std::int64_t x_at(std::int64_t image, std::int64_t channel, std::int64_t row, std::int64_t column) const {
    return (image * channels + channel) * window.inputs() + row * across().input + column;
  }
  std::int64_t patch_at(std::int64_t image, std::int64_t feature) const {
    const std::int64_t tap = feature % window.taps();
    return x_at(image, feature / window.taps(), down().read_by(y, tap / across().taps),
                across().read_by(x, tap % across().taps));
  }
  std::int64_t y_at(std::int64_t image, std::int64_t filter) const {
    return (image * filters + filter) * window.outputs() + y * across().output + x;
  }
  std::int64_t w_at(std::int64_t filter, std::int64_t feature) const {
    return ((y * across().output + x) * filters + filter) * channels * window.taps() + feature;
  }

  /// The output whose tap reads this input.
  std::optional<LocalPlaces> reader(std::int64_t tap) const {
    LocalPlaces at = *this;
    at.y = (y - tap / across().taps) / down().stride;
    at.x = (x - tap % across().taps) / across().stride;
    const bool is_inside = at.y >= 0 && at.y < down().output && at.x >= 0 && at.x < across().output;
    const bool reads =
        down().read_by(at.y, tap / across().taps) == y && across().read_by(at.x, tap % across().taps) == x;
    return is_inside && reads ? std::optional(at) : std::nullopt;
  }
};

class LocalOperands final : public HostGemmTiles {
public:
  LocalOperands(const LocalPlaces& problem, Pass pass, const Tensor& a, const Tensor& b, const Tensor& bias,
                const Tensor& c)
      : problem_(problem),
        pass_(pass),
        a_(a),
        b_(b),
        bias_(bias),
        c_(c),
        taps_(problem.window.taps()),
        outputs_(problem.window.outputs()),
        x_image_(problem.channels * problem.window.inputs()),
        y_image_(problem.filters * outputs_),
        value_size_(item_size(host_dtype(c.dtype()))) {}

  void read_a(const Tile& tile, void* values, std::int64_t pitch) const override {
    const LocalPlaces at = for_batch(tile.batch);
    if (pass_ == Pass::forward) {
      read_block({a_, at.w_at(tile.row, tile.column), tile.rows, tile.columns, at.channels * taps_, 1},
                 values, pitch);
    } else if (pass_ == Pass::weight_gradient) {
      read_block({a_, at.y_at(tile.column, tile.row), tile.rows, tile.columns, outputs_, y_image_}, values,
                 pitch);
    } else {
      clear(tile, values, pitch);
      for (std::int64_t c = 0, k = tile.column; c < tile.columns; ++c, ++k) {
        if (const auto reader = at.reader(k % taps_)) {
          read_block({a_, reader->w_at(k / taps_, tile.row * taps_ + k % taps_), tile.rows, 1, taps_, 1},
                     advanced(values, c), pitch);
        }
      }
    }
  }

  void read_b(const Tile& tile, void* values, std::int64_t pitch) const override {
    const LocalPlaces at = for_batch(tile.batch);
    const auto read_row = [&](std::int64_t r, std::int64_t offset, std::int64_t stride) {
      read_block({b_, offset, 1, tile.columns, 0, stride}, advanced(values, r * pitch), 0);
    };
    if (pass_ == Pass::forward) {
      for (std::int64_t r = 0; r < tile.rows; ++r)
        read_row(r, at.patch_at(tile.column, tile.row + r), x_image_);
    } else if (pass_ == Pass::weight_gradient) {
      for (std::int64_t c = 0; c < tile.columns; ++c) {
        read_block({b_, at.patch_at(tile.row, tile.column + c), tile.rows, 1, x_image_, 1},
                   advanced(values, c), pitch);
      }
    } else {
      clear(tile, values, pitch);
      for (std::int64_t r = 0, k = tile.row; r < tile.rows; ++r, ++k) {
        if (const auto reader = at.reader(k % taps_))
          read_row(r, reader->y_at(tile.column, k / taps_), y_image_);
      }
    }
  }

  bool read_bias(const Tile& tile, void* values, std::int64_t pitch) const override {
    if (bias_) read_block({bias_, tile.row, tile.rows, tile.columns, 1, 0}, values, pitch);
    return bool(bias_);
  }

  void store(const Tile& tile, const void* values, std::int64_t pitch) const override {
    const LocalPlaces at = for_batch(tile.batch);
    const auto write = [&](std::int64_t offset, std::int64_t row_stride, std::int64_t column_stride) {
      write_block({c_, offset, tile.rows, tile.columns, row_stride, column_stride}, values, pitch);
    };
    if (pass_ == Pass::forward) return write(at.y_at(tile.column, tile.row), outputs_, y_image_);
    if (pass_ == Pass::weight_gradient) return write(at.w_at(tile.row, tile.column), at.channels * taps_, 1);
    write(at.x_at(tile.column, tile.row, at.y, at.x), at.window.inputs(), x_image_);
  }

private:
  LocalPlaces for_batch(std::int64_t batch) const {
    LocalPlaces at = problem_;
    const std::int64_t width = pass_ == Pass::input_gradient ? at.across().input : at.across().output;
    at.y = batch / width;
    at.x = batch % width;
    return at;
  }

  void* advanced(void* values, std::int64_t count) const {
    return static_cast<std::byte*>(values) + count * value_size_;
  }

  /// A step whose tap has no reader stays zeros.
  void clear(const Tile& tile, void* values, std::int64_t pitch) const {
    for (std::int64_t r = 0; r < tile.rows; ++r)
      std::memset(advanced(values, r * pitch), 0, tile.columns * value_size_);
  }

  LocalPlaces problem_;
  Pass pass_;
  const Tensor& a_;
  const Tensor& b_;
  const Tensor& bias_;
  const Tensor& c_;
  std::int64_t taps_;
  std::int64_t outputs_;
  std::int64_t x_image_;
  std::int64_t y_image_;
  std::int64_t value_size_;
};

GemmSize local_size(const Convolution& conv, Pass pass) {
  const Window& window = conv.window;
  if (pass == Pass::forward) return {window.outputs(), conv.filters, conv.images, conv.features()};
  if (pass == Pass::weight_gradient) return {window.outputs(), conv.filters, conv.features(), conv.images};
  return {window.inputs(), conv.channels, conv.images, conv.filters * window.taps()};
}

/// The pass as c = a b + bias.
struct LocalGemm {
  const ConvolutionPass& work;
  const Tensor& a;
  const Tensor& b;
  const Tensor& c;
  LocalPlaces problem{{work.conv.window, work.conv.channels, work.conv.filters}};
  GemmSize size = local_size(work.conv, work.pass);
};

void multiply_locally_on_cpu(const LocalGemm& gemm) {
  gemm_on_cpu(gemm.work.call.dtype(), gemm.size,
              LocalOperands(gemm.problem, gemm.work.pass, gemm.a, gemm.b, gemm.work.bias, gemm.c));
}

void multiply_locally(const LocalGemm& gemm) {
  const auto& [work, a, b, c, problem, size] = gemm;
  local_gemm.launch(work.call.device(),
                    {.size = size,
                     .dtype = work.call.dtype(),
                     .a_along_k = true,
                     .b_along_k = true,
                     .arguments = {a, b, c, work.bias, static_cast<const LocalProblem&>(problem)},
                     .constants = {static_cast<int>(work.pass), problem.down().taps, problem.across().taps,
                                   problem.down().stride, problem.across().stride, bool(work.bias)}});
}

const auto local_variants = cpu_and_portable("locally connected", multiply_locally_on_cpu, multiply_locally);

}  // namespace

void run_locally(const ConvolutionPass& work) {
  const Workload where{work.call.device()};
  switch (work.pass) {
    case Pass::forward: return local_variants.run(where, {work, work.w, work.x, work.y});
    case Pass::input_gradient: return local_variants.run(where, {work, work.w, work.y, work.x});
    case Pass::weight_gradient: return local_variants.run(where, {work, work.y, work.x, work.w});
  }
}

}  // namespace kernelry
