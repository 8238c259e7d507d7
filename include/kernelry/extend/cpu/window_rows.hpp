// The window engine's sources on the CPU. Each row is staged once: widened, padded, and sorted by its
// columns' places within the stride, so that a tap of neighbouring targets is neighbouring values.
#pragma once

#include <vector>

#include <kernelry/extend/cpu/widened_row.hpp>
#include <kernelry/extend/window.hpp>

namespace kernelry {

/// The most values that a vector loop may read or write past the end of a row.
inline constexpr std::int64_t row_slack = 64;

template <class Real>
class KERNELRY_API WindowRows {
public:
  /// One tap of a run of targets.
  struct Term {
    const Real* values;
    /// Counts through the whole window and, for a gradient, through the target's source planes too.
    std::int64_t tap;
  };

  /// A row of targets is one run. For a gradient it is `stride` runs, which interleave.
  struct Run {
    std::int64_t count;
    std::vector<Term> terms;
  };

  /// `padding` is the value of what lies outside a row. Taps in rows outside the plane are left out.
  WindowRows(const Sliding& sliding, Real padding);

  /// For a row of targets, counted through all the planes. It is cheapest to ask for them in order.
  const std::vector<Run>& runs_of(std::int64_t row);

private:
  struct Link {
    std::int64_t tap;
    std::int64_t source;
  };
  struct ColumnTap {
    std::int64_t run;
    std::int64_t tap;
    std::int64_t place;
  };

  void find_links(int axis, std::int64_t target);
  const Real* staged(std::int64_t slot, std::int64_t plane, std::int64_t z, std::int64_t y);

  const Sliding& sliding_;
  std::int64_t step_;
  /// A staged row has `phases_` parts of `length_` values, and starts at source column `left_`.
  std::int64_t left_ = 0;
  std::int64_t phases_;
  std::int64_t length_;
  /// Rows of one slice take turns in this many slots.
  std::int64_t ring_;
  std::vector<ColumnTap> column_taps_;
  std::array<std::vector<Link>, 2> links_;
  std::vector<Run> runs_;
  std::vector<std::int64_t> slot_rows_;
  std::vector<Real> slots_;
  std::vector<Real> widened_;
};

/// Divides a row of outputs, where the rule is a mean.
template <class Real>
KERNELRY_API void divide_by_taps(const Sliding& sliding, std::int64_t z, std::int64_t y, Real* outputs);

}  // namespace kernelry
