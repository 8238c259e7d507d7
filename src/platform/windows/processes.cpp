#include "platform/processes.hpp"

#include "platform/windows/system.hpp"

// It needs windows.h first.
#include <tlhelp32.h>

namespace kernelry::platform {

std::int64_t process_id() { return GetCurrentProcessId(); }
std::int64_t thread_id() { return GetCurrentThreadId(); }

// Windows marks no thread as the main one, but lists a process's threads from the oldest.
bool is_main_thread() {
  const Handle threads = owned(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0));
  THREADENTRY32 thread{.dwSize = sizeof thread};
  for (bool more = threads && Thread32First(threads.get(), &thread); more;
       more = Thread32Next(threads.get(), &thread)) {
    if (thread.th32OwnerProcessID == process_id()) return thread.th32ThreadID == thread_id();
  }
  return false;
}

void on_fork(const ForkHandlers&) {}

}  // namespace kernelry::platform
