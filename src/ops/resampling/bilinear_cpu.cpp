// Each direction is two steps: across a row from a table, and between whole rows.
#include <array>
#include <utility>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/parallel.hpp>
#include <kernelry/extend/cpu/row_writer.hpp>
#include <kernelry/extend/cpu/widened_row.hpp>

#include "ops/resampling/bilinear.hpp"

namespace kernelry {
namespace {

/// An output's two pixels, and their weights.
template <class Real>
struct Blend {
  Blend(const ResizeAxis& axis, std::int64_t position)
      : first(axis.place(position) / axis.unit.value),
        second(axis.input == axis.output ? first : std::min(first + 1, axis.input - 1)),
        second_weight(Real(axis.place(position) % axis.unit.value) / axis.unit.value),
        first_weight(1 - second_weight) {}

  std::int64_t first;
  std::int64_t second;
  Real second_weight;
  Real first_weight;
};

template <class Real>
std::vector<Blend<Real>> blends_of(const ResizeAxis& axis) {
  std::vector<Blend<Real>> blends;
  blends.reserve(axis.output);
  for (std::int64_t position = 0; position < axis.output; ++position) blends.emplace_back(axis, position);
  return blends;
}

template <class Real>
void resize_rows(const Resize& resize, const Tensor& x, const Tensor& y) {
  const auto columns = blends_of<Real>(resize.across);
  const auto rows = blends_of<Real>(resize.down);
  const std::int64_t width = resize.across.output;
  const auto make_rows = [&](std::int64_t begin, std::int64_t end) {
    std::vector<Real> room;
    RowWriter<Real> writer(y);
    // Neighbouring input rows take turns.
    std::array<std::vector<Real>, 2> kept{std::vector<Real>(width), std::vector<Real>(width)};
    std::array<std::int64_t, 2> kept_rows{-1, -1};
    const auto resized = [&](std::int64_t row) {
      Real* values = kept[row % 2].data();
      if (std::exchange(kept_rows[row % 2], row) == row) return values;
      const Real* pixels = widened_row(x, row * resize.across.input, resize.across.input, room);
      for (std::int64_t i = 0; i < width; ++i) {
        const Blend<Real>& blend = columns[i];
        values[i] = blend.first_weight * pixels[blend.first] + blend.second_weight * pixels[blend.second];
      }
      return values;
    };
    for (std::int64_t row = begin; row < end; ++row) {
      const Blend<Real> blend = rows[row % resize.down.output];
      const std::int64_t top = row / resize.down.output * resize.down.input;
      const Real* upper = resized(top + blend.first);
      const Real* lower = resized(top + blend.second);
      Real* result = writer.start(row * width, width);
      for (std::int64_t i = 0; i < width; ++i)
        result[i] = blend.first_weight * upper[i] + blend.second_weight * lower[i];
      writer.finish();
    }
  };
  cpu::parallel_for(y.numel() / width, ceil_div(elements_per_task, width), std::cref(make_rows));
}

template <class Real>
void gather_rows(const Resize& resize, const Tensor& g, const Tensor& dx) {
  const auto columns = blends_of<Real>(resize.across);
  const auto rows = blends_of<Real>(resize.down);
  const std::int64_t width = resize.across.output;
  const auto make_rows = [&](std::int64_t begin, std::int64_t end) {
    std::vector<Real> room;
    std::vector<Real> sums;
    std::vector<Real> result;
    for (std::int64_t row = begin; row < end; ++row) {
      const std::int64_t y = row % resize.down.input;
      const std::int64_t top = row / resize.down.input * resize.down.output;
      const std::int64_t bottom = resize.down.first_output(y + 1);
      sums.assign(width, 0);
      for (std::int64_t reader = resize.down.first_reader(y); reader < bottom; ++reader) {
        const Blend<Real>& blend = rows[reader];
        const Real weight =
            (blend.first == y) * blend.first_weight + (blend.second == y) * blend.second_weight;
        const Real* values = widened_row(g, (top + reader) * width, width, room);
        for (std::int64_t i = 0; i < width; ++i) sums[i] += weight * values[i];
      }
      result.assign(resize.across.input, 0);
      for (std::int64_t i = 0; i < width; ++i) {
        result[columns[i].first] += columns[i].first_weight * sums[i];
        result[columns[i].second] += columns[i].second_weight * sums[i];
      }
      write_block({dx, row * resize.across.input, 1, resize.across.input, 0, 1}, result.data(), 0);
    }
  };
  const std::int64_t count = dx.numel() / resize.across.input;
  cpu::parallel_for(count, ceil_div(elements_per_task, (g.numel() + dx.numel()) / count),
                    std::cref(make_rows));
}

}  // namespace

void resize_on_cpu(const Resize& resize, const Tensor& x, const Tensor& y) {
  (y.dtype() == DType::f64 ? resize_rows<double> : resize_rows<float>)(resize, x, y);
}

void resize_backward_on_cpu(const Resize& resize, const Tensor& g, const Tensor& dx) {
  (g.dtype() == DType::f64 ? gather_rows<double> : gather_rows<float>)(resize, g, dx);
}

}  // namespace kernelry
