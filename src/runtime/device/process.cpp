#include "runtime/device/process.hpp"

#include <atomic>
#include <cstdlib>

#include "core/format.hpp"
#include "platform/processes.hpp"

namespace kernelry::process {
namespace {

std::atomic<bool> is_forked = false;
std::atomic<bool> is_exiting = false;
std::atomic<void (*)()> exit_action = nullptr;
std::atomic<void (*)()> last_use = nullptr;

void begin_exit() {
  if (const auto action = last_use.exchange(nullptr)) action();
  if (!is_exiting.exchange(true) && !is_forked) exit_action.load()();
}

struct ExitWatch {
  ~ExitWatch() { begin_exit(); }
};

}  // namespace

void driver_started(void (*at_exit)()) {
  if (!exit_action.exchange(at_exit)) platform::on_fork({.in_child = [] { is_forked = true; }});
  std::atexit(begin_exit);
  // Drivers add exit handlers as they go, which then run before ours. The main thread's own destructors
  // run before them all.
  if (platform::is_main_thread()) {
    thread_local const ExitWatch watch;
  }
}

void before_drivers_end(void (*action)()) { last_use = action; }

bool forked() { return is_forked.load(std::memory_order_relaxed); }

void require_not_forked() {
  if (forked()) {
    fail(ErrorCode::backend_not_available,
         "a GPU driver had started before this process was forked, so only the CPU works here: fork before "
         "the first use of a GPU, or start a new process");
  }
}

bool may_release() { return !forked() && !is_exiting.load(std::memory_order_relaxed); }

}  // namespace kernelry::process
