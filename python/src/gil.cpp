#include "gil.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

#include <kernelry/settings.hpp>

namespace kernelry::python {
namespace {

/// Those without the GIL, in all threads and in this one.
constinit std::atomic<int> calls = 0;
constinit thread_local int own_calls = 0;
constinit std::atomic<bool> has_ended = false;

/// The drivers are torn down next, and would crash under a daemon thread's call.
void wait_for_calls() {
  using namespace std::chrono_literals;
  has_ended = true;
  const auto deadline = std::chrono::steady_clock::now() + 20s;
  while (calls > own_calls && std::chrono::steady_clock::now() < deadline) std::this_thread::sleep_for(1ms);
}

void check_signals() {
  if (has_ended && syscall(SYS_gettid) != getpid()) park_thread();
  if (has_ended) return;
  with_gil([] {
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
  });
}

}  // namespace

void park_thread() {
  calls -= own_calls;
  while (true) pause();
}

ReleasedGil::ReleasedGil() {
  ++calls;
  ++own_calls;
  state_ = PyEval_SaveThread();
}

ReleasedGil::~ReleasedGil() {
  --own_calls;
  --calls;
  unless_exiting([this] { PyEval_RestoreThread(state_); });
}

void watch_interpreter() {
  Py_AtExit(wait_for_calls);
  pthread_atfork(nullptr, nullptr, [] { calls = own_calls; });
  Settings changed = settings();
  changed.check_interrupt = check_signals;
  set_settings(changed);
}

}  // namespace kernelry::python
