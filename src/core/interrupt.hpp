// Lets work on the CPU that may never end be stopped, as by Ctrl-C in Python.
#pragma once

#include <atomic>

namespace kernelry {

/// Calls Settings::check_interrupt if that is due, and passes on what it throws. On a thread that helps
/// another, it throws once that thread's work has been abandoned.
void poll_interrupt();

/// This thread now helps others, and stops when the flag is set.
void stop_helping_when(const std::atomic<bool>& abandoned);

inline constinit thread_local int steps_until_poll = 0;

/// For each pass of a loop.
inline void throw_if_interrupted() {
  if (--steps_until_poll < 0) poll_interrupt();
}

}  // namespace kernelry
