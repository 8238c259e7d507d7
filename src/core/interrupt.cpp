#include "core/interrupt.hpp"

#include <chrono>

#include "core/settings.hpp"

namespace kernelry {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int steps_per_poll = 256;
constexpr std::chrono::milliseconds check_interval{50};

/// The error that ended the work is the one that its caller sees.
struct Abandoned {};

constinit thread_local const std::atomic<bool>* abandoned_flag = nullptr;
constinit thread_local Clock::time_point next_check{};

}  // namespace

void stop_helping_when(const std::atomic<bool>& abandoned) { abandoned_flag = &abandoned; }

void poll_interrupt() {
  steps_until_poll = steps_per_poll;
  if (abandoned_flag) {
    if (*abandoned_flag) throw Abandoned();
    return;
  }
  const Clock::time_point now = Clock::now();
  if (now < next_check) return;
  next_check = now + check_interval;
  if (const auto check = settings().check_interrupt) check();
}

}  // namespace kernelry
