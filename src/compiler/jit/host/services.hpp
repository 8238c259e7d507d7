// The host's side of a running kernel.
#pragma once

#include <csetjmp>
#include <exception>

#include "compiler/jit/host/context.hpp"

namespace kernelry::jit {

/// No exception can pass through machine code, which holds nothing to clean up. So a request that throws
/// leaves its exception here, and jumps over that code to `escape`.
struct Session : Context {
  std::jmp_buf escape;
  std::exception_ptr error;
};

/// Context::serve, for a Session.
void serve(Context* context, const Site* site, std::byte* base, std::uint32_t lanes);

}  // namespace kernelry::jit
