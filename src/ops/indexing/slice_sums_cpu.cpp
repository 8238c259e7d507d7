#include <algorithm>
#include <numeric>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/blocks.hpp>
#include <kernelry/extend/cpu/parallel.hpp>
#include <kernelry/extend/cpu/streaming.hpp>

#include "ops/indexing/indices.hpp"
#include "ops/indexing/slice_sums.hpp"

namespace kernelry {
namespace {

/// A row's places in the index, in order, are `places` from its entry in `starts` to the next row's.
struct HostGroups {
  HostGroups(const std::vector<std::int64_t>& chosen, std::int64_t rows)
      : starts(rows + 1), places(chosen.size()) {
    for (const std::int64_t row : chosen) {
      if (row >= 0) longest = std::max<std::int64_t>(longest, ++starts[row]);
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (std::int64_t i = std::ssize(chosen) - 1; i >= 0; --i) {
      if (chosen[i] >= 0) places[--starts[chosen[i]]] = i;
    }
  }

  std::vector<std::uint32_t> starts;
  std::vector<std::uint32_t> places;
  std::int64_t longest = 0;
};

/// The next terms, which are `ahead` of these, are fetched meanwhile.
template <class Real>
void add_terms(Real* __restrict sums, const Real* __restrict terms, std::int64_t count, std::int64_t ahead) {
  constexpr std::int64_t line = cache_line / sizeof(Real);
  std::int64_t i = 0;
  for (; i + line <= count; i += line) {
    prefetch(terms + i, ahead * std::int64_t{sizeof(Real)});
    for (std::int64_t j = 0; j < line; ++j) sums[i + j] += terms[i + j];
  }
  for (; i < count; ++i) sums[i] += terms[i];
}

/// A task sums one band of one row.
template <class Real>
void sum_groups(const SliceSum& sum, const HostGroups& groups) {
  const AroundDim& rows = sum.rows;
  const std::int64_t count = sum.index.numel();
  // Where one row has much of the work, the threads share it in narrow bands.
  const std::int64_t band =
      std::min<std::int64_t>(rows.inner, groups.longest * cpu::thread_count() > 2 * count ? 64 : 4096);
  const std::int64_t slices = rows.outer * rows.length;
  const auto body = [&](std::int64_t begin, std::int64_t end) {
    std::vector<Real> sums(band);
    std::vector<Real> converted(band);
    for (std::int64_t task = begin; task < end; ++task) {
      const std::int64_t column = task / slices * band;
      const std::int64_t width = std::min(band, rows.inner - column);
      const auto block = [&](const Tensor& tensor, std::int64_t slice) {
        return HostBlock{tensor, slice * rows.inner + column, 1, width, 0, 1};
      };
      const std::int64_t slice = task % slices;
      if (sum.x) {
        read_block(block(sum.x, slice), sums.data(), 0);
      } else {
        std::fill(sums.begin(), sums.end(), 0);
      }
      const std::int64_t row = slice % rows.length;
      for (std::uint32_t slot = groups.starts[row]; slot < groups.starts[row + 1]; ++slot) {
        const HostBlock term = block(sum.src, slice / rows.length * count + groups.places[slot]);
        if (!term.is_ready()) read_block(term, converted.data(), 0);
        const Real* values = term.is_ready() ? static_cast<const Real*>(element_address(sum.src, term.offset))
                                             : converted.data();
        const std::int64_t next = groups.places[std::min<std::size_t>(slot + 1, count - 1)];
        const std::int64_t ahead = term.is_ready() ? (next - groups.places[slot]) * rows.inner : 0;
        add_terms(sums.data(), values, width, ahead);
      }
      write_block(block(sum.y, slice), sums.data(), 0);
    }
  };
  cpu::parallel_for(slices * ceil_div(rows.inner, band),
                    ceil_div(elements_per_task, band * (1 + count / rows.length)), std::cref(body));
}

}  // namespace

void sum_slices_on_cpu(const Call& call, const SliceSum& sum) {
  const std::vector<std::int64_t> chosen = checked_indices(call, sum.index, sum.rows.length);
  if (sum.y.numel() == 0) return;
  (call.dtype() == DType::f64 ? sum_groups<double> : sum_groups<float>)(sum,
                                                                        HostGroups(chosen, sum.rows.length));
}

}  // namespace kernelry
