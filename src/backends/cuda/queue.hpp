#pragma once

#include "backends/cuda/context.hpp"

namespace kernelry::cuda {

/// On a new stream, which does not wait for the legacy default one.
std::unique_ptr<backend::Queue> make_queue(const Context& context);
std::unique_ptr<backend::Queue> borrow_queue(const Context& context, StreamHandle stream);
std::unique_ptr<backend::Event> record_all_work(const Context& context);

}  // namespace kernelry::cuda
