#include "core/backend.hpp"

#include "core/format.hpp"

namespace kernelry::backend {

void Queue::run(std::span<const Command> commands) {
  for (const Command& command : commands) {
    command.kernel ? launch(*command.kernel, command.launch) : copy(command.to, command.from);
  }
}

std::unique_ptr<Memory> Device::borrow_memory(void*, std::size_t) {
  fail(ErrorCode::backend_not_supported, "{} cannot use a caller's memory", properties.name);
}

std::unique_ptr<Queue> Device::borrow_queue(void*) {
  fail(ErrorCode::backend_not_supported, "{} cannot use a caller's queue", properties.name);
}

void Device::lose(std::string_view cause) const {
  std::call_once(first_loss_, [&] {
    cause_ = cause;
    lost_.store(true, std::memory_order_release);
  });
  fail(ErrorCode::device_lost, "{} is lost until the process ends: {}", properties.name, cause_);
}

}  // namespace kernelry::backend
