// The pool hands out the last result's memory again, so work that fails to write would seem right.
#pragma once

#include <functional>
#include <vector>

#include <kernelry/tensor.hpp>

namespace kernelry {

inline constinit thread_local bool marks_unwritten = false;

/// Fills a new tensor with bytes of 0xff, which are a NaN in every float.
void mark_unwritten(const Tensor& tensor);

/// Each tensor that the work makes on this thread is marked first.
std::vector<Tensor> run_on_marked_memory(const std::function<std::vector<Tensor>()>& work);

}  // namespace kernelry
