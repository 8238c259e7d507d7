// One launch for the same elementwise function of several small tensors, as an optimizer's step has.
#pragma once

#include "generated.hpp"

namespace kernelry::pytorch {

/// While one lives, its thread's calls wait to be launched together. Any other use of the device's memory
/// launches them first, so the order stays as it was.
class Batch {
public:
  using Operands = c10::ArrayRef<const at::Tensor*>;

  /// It launches what waits once `work` is done.
  static void gather(const std::function<void()>& work);
  /// False if there is no batch, or if the call does not suit one and must be launched at once.
  static bool takes(const Generated& function, Operands inputs, Operands outputs, List<Scalar> numbers);
  static void launch_waiting();

private:
  /// Where each of a call's inputs, and then of its outputs, starts and ends as PyTorch sees it.
  using Extents = c10::SmallVector<std::pair<const char*, const char*>, 8>;

  bool touches_waiting(const Extents& extents) const;
  void launch();

  const Generated* function_ = nullptr;
  std::size_t input_count_ = 0;
  std::vector<ElementwiseBatch::Item> items_;
  std::vector<Extents> extents_;
};

}  // namespace kernelry::pytorch
