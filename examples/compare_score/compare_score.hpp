// An operator from outside the library: it scores how well records match.
#pragma once

#include <kernelry/kernelry.hpp>

namespace record_linkage {

struct Scores {
  /// [pairs]: the sum of the weights times the similarities.
  kernelry::Tensor score;
  /// [pairs, fields]: Jaro-Winkler similarities, from 0 to 1.
  kernelry::Tensor similarities;
};

struct CompareScoreOptions {
  /// What each of the first four characters adds, while the two texts agree.
  double prefix_scale = 0.1;
  Scores out;
};

/// `a` and `b` are [pairs, fields, length]: a text is its code points, padded with zeros. `weights` is
/// [fields].
KERNELRY_API Scores compare_score(const kernelry::Tensor& a, const kernelry::Tensor& b,
                                  const kernelry::Tensor& weights, const CompareScoreOptions& options = {});

}  // namespace record_linkage
