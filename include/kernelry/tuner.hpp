#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <kernelry/tensor.hpp>

namespace kernelry {

namespace detail {
struct TunableState;
}

/// A choice that changes only speed, such as a workgroup size, a tile, a pack width or a variant's number.
class KERNELRY_API Tunable {
public:
  /// The name must be its own. The first candidate is the default.
  Tunable(const std::string& name, const std::vector<std::int64_t>& candidates);

  /// The winner that tune() stored for such work, else the default. Sizes are alike if they lie between the
  /// same powers of two, and are both or neither multiples of 8.
  std::int64_t pick(Device device, DType dtype, const Shape& sizes) const;

private:
  /// Kept until the process ends.
  detail::TunableState* state_;
};

/// One candidate's outcome. The struct only ever grows at its end.
struct Trial {
  std::string tunable;
  std::int64_t value = 0;
  /// Of the whole work.
  double milliseconds = 0;
  /// Why it was rejected; empty if it was not.
  std::string problem;
  bool won = false;
};

/// The struct only ever grows at its end.
struct TuneOptions {
  /// Hears of each trial as it ends, before the winner is known.
  std::function<void(const Trial&)> progress;
};

/// Times the work with each candidate of each Tunable that it picks from on this thread, one Tunable after
/// another, and stores the winners in the cache. The work must give the same results each time: a candidate
/// that changes them beyond rounding, or throws, is rejected.
KERNELRY_API std::vector<Trial> tune(Device device, const std::function<std::vector<Tensor>()>& work,
                                     const TuneOptions& options = {});

}  // namespace kernelry
