// The two times when a driver must be left alone: in a forked child, and while the process exits.
#pragma once

#include <memory>

namespace kernelry::process {

/// Call it once a driver has started. `at_exit` runs once, before the driver's own exit handlers.
void driver_started(void (*at_exit)());

/// The action runs at exit, while the drivers can still be called. There is room for one.
void before_drivers_end(void (*action)());

/// Whether this process was forked from one that had started a driver.
bool forked();

/// Throws backend_not_available if forked().
void require_not_forked();

/// Whether a driver's objects may still be released.
bool may_release();

struct Release {
  template <class T>
  void operator()(T* object) const {
    if (may_release()) delete object;
  }
};

/// Owns an object whose destructor calls a driver.
template <class T>
using Owner = std::unique_ptr<T, Release>;

}  // namespace kernelry::process
