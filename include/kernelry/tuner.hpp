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

/// A choice that changes only speed, such as a workgroup size, a tile or a pack width.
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
  /// For a variant, its place in its list.
  std::int64_t value = 0;
  /// Of the whole work.
  double milliseconds = 0;
  /// Why it was rejected; empty if it was not.
  std::string problem;
  bool won = false;
  /// The variant's name, or the value in decimal.
  std::string label;
};

/// The struct only ever grows at its end.
struct TuneOptions {
  /// Hears of each trial as it ends, before the winner is known.
  std::function<void(const Trial&)> progress;
};

/// Times the work with each candidate of each Tunable and list of Variants that it picks from on this thread,
/// one after another, and stores the winners in the cache. The work must give the same results each time: a
/// candidate that changes them beyond rounding, or throws, is rejected.
KERNELRY_API std::vector<Trial> tune(Device device, const std::function<std::vector<Tensor>()>& work,
                                     const TuneOptions& options = {});

/// While it lives, this thread's choices are set as KERNELRY_CHOOSE sets them: "matmul=portable,gemm
/// tiling=3". A variant is passed over where it does not fit.
class KERNELRY_API Choose {
public:
  /// Throws invalid_argument for a name that matches nothing, and lists the names.
  explicit Choose(std::string_view choices);
  ~Choose();
  Choose(const Choose&) = delete;
  Choose& operator=(const Choose&) = delete;

private:
  std::size_t outer_count_;
};

/// A choice that some work made. The struct only ever grows at its end.
struct Choice {
  /// Of the Tunable or the list of Variants.
  std::string name;
  std::string chosen;
  /// Those that fit the work.
  std::vector<std::string> candidates;
  bool is_among_variants = false;
};

/// Runs the work, and tells what it chose on this thread.
KERNELRY_API std::vector<Choice> choices_of(const std::function<void()>& work);

}  // namespace kernelry
