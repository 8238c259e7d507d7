#pragma once

#include "backends/cuda/context.hpp"

namespace kernelry::cuda {

/// On a new stream. The driver orders a blocking one both ways with the default stream, where PyTorch and
/// CuPy work unless they are told otherwise.
std::unique_ptr<backend::Queue> make_queue(const Context& context, unsigned flags);
std::unique_ptr<backend::Queue> borrow_queue(const Context& context, StreamHandle stream);
std::unique_ptr<backend::Event> record_all_work(const Context& context);

}  // namespace kernelry::cuda
