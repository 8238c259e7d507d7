#pragma once

namespace kernelry::platform {

/// A pointer for each thread, which goes to `release` as the thread ends. Make it a static object.
class ThreadSlot {
public:
  explicit ThreadSlot(void (*release)(void*)) noexcept;

  void* get() const noexcept;
  /// False if the system has no room for it.
  bool set(void* pointer) const noexcept;

private:
  unsigned key_ = 0;
  bool has_key_;
};

}  // namespace kernelry::platform
