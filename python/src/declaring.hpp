#pragma once

#include <kernelry/extend/call.hpp>

#include "bindings.hpp"

namespace kernelry::python {

/// The call whose @kr.operator function this thread is running. With none, the error starts with `user`.
Call& current_call(std::string_view user);

}  // namespace kernelry::python
