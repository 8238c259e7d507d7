#pragma once

#include <string>
#include <vector>

#include <kernelry/tensor.hpp>

namespace kernelry {

/// What the tuner holds each candidate's results against.
class ExpectedResults {
public:
  explicit ExpectedResults(const std::vector<Tensor>& results);

  /// Empty if the results are these, but for rounding.
  std::string difference(const std::vector<Tensor>& results) const;

private:
  /// Contiguous copies, since the work may write to the same tensors again.
  std::vector<Tensor> expected_;
};

}  // namespace kernelry
