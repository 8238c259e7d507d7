#pragma once

#include <kernelry/extend/call.hpp>

#include "runtime/graph/recording.hpp"
#include "runtime/launch/kernel_tags.hpp"
#include "runtime/trace/trace.hpp"

namespace kernelry {

struct Call::Scope::Parts {
  Blame blame;
  mutable detail::HostStep step;
  detail::Span span;
};

}  // namespace kernelry
