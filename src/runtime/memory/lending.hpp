#pragma once

#include "runtime/device/queue_state.hpp"

namespace kernelry::detail {

/// Has the pool take back its lent blocks, unless another library is seen to be capturing a graph. The caller
/// must hold no lock that a thread of that library may want.
void reclaim_lent(QueueState& queue);

}  // namespace kernelry::detail
