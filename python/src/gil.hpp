// The GIL, for threads that may outlive the interpreter. Python ends such a thread when it next wants the
// GIL, by unwinding its stack, which aborts the process in C++ frames. So the thread is parked instead.
#pragma once

#include <cxxabi.h>

#include <nanobind/nanobind.h>

namespace kernelry::python {

[[noreturn]] void park_thread();

/// For all that runs Python code, or takes the GIL.
template <class Step>
auto unless_exiting(Step step) {
  try {
    return step();
  } catch (const abi::__forced_unwind&) {
    park_thread();
  }
}

/// No object of the caller's may end before the thread is parked, so each call is guarded by itself.
template <class... Arguments>
nanobind::object call_method(nanobind::handle object, const char* name, Arguments&&... arguments) {
  return unless_exiting([&] { return object.attr(name)(std::forward<Arguments>(arguments)...); });
}

class ReleasedGil {
public:
  ReleasedGil();
  ~ReleasedGil();
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

private:
  PyThreadState* state_;
};

using WithoutGil = nanobind::call_guard<ReleasedGil>;

template <class Work>
auto without_gil(Work work) {
  const ReleasedGil released;
  return work();
}

template <class Work>
auto with_gil(Work work) {
  struct Held {
    ~Held() { PyGILState_Release(state); }
    PyGILState_STATE state;
  };
  const Held held{unless_exiting(PyGILState_Ensure)};
  return unless_exiting(work);
}

/// Lets Ctrl-C stop a kernel on the CPU, and makes the process wait for other threads' calls before it ends.
void watch_interpreter();

}  // namespace kernelry::python
