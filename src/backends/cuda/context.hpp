#pragma once

#include <memory>
#include <mutex>

#include "backends/cuda/api.hpp"
#include "core/backend.hpp"

namespace kernelry::cuda {

/// A device's primary context, which other libraries in the process share. It is never reset or released.
struct Context {
  const Api api;
  const backend::Device& device;
  ContextHandle handle = nullptr;
  /// As 12030 for CUDA 12.3.
  int driver_version = 0;
  /// Held to capture a graph, and to wait for all of the context's work, which would spoil a capture.
  mutable std::mutex capture_mutex{};

  /// A sticky error marks the device lost.
  void check(Result code, const char* action, ErrorCode otherwise = ErrorCode::launch_failed) const {
    if (code != result::success) raise(code, action, otherwise);
  }
  [[noreturn]] void raise(Result code, std::string_view action, ErrorCode otherwise) const;
};

/// Makes the context current for a scope, and then restores the caller's.
class Current {
public:
  /// A failure here shows in the call that follows, so destructors may use it.
  explicit Current(const Context& context) noexcept : api_(context.api) {
    ContextHandle current = nullptr;
    const bool is_current = api_.context_current(&current) == result::success && current == context.handle;
    pushed_ = !is_current && api_.context_push(context.handle) == result::success;
  }
  ~Current() {
    ContextHandle popped = nullptr;
    if (pushed_) api_.context_pop(&popped);
  }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;

private:
  const Api& api_;
  bool pushed_;
};

/// The same, for a call that allocates, frees or waits. Those would spoil a graph that another library is
/// capturing, unless the thread says that they have nothing to do with it.
class OutsideCapture {
public:
  explicit OutsideCapture(const Context& context) noexcept : api_(context.api), current_(context) {
    is_relaxed_ = api_.capture_mode_exchange(&mode_) == result::success;
  }
  ~OutsideCapture() {
    if (is_relaxed_) api_.capture_mode_exchange(&mode_);
  }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;

private:
  const Api& api_;
  Current current_;
  int mode_ = capture_relaxed;
  bool is_relaxed_;
};

/// Calls a destroying entry point with the context current.
template <auto destroy>
struct Destroy {
  const Context* context;

  void operator()(auto* handle) const {
    const OutsideCapture current(*context);
    (context->api.*destroy)(handle);
  }
};

template <class Handle, auto destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<destroy>>;

}  // namespace kernelry::cuda
