#include "backends/opencl/queue.hpp"

#include "backends/opencl/kernel.hpp"

namespace kernelry::opencl {
namespace {

/// OpenCL leaves a context in no known state once a command has failed while it ran.
void check_work(const Context& context, cl_int status) {
  try {
    check(status, "the queue's work");
  } catch (const Error& error) {
    if (error.code() == ErrorCode::out_of_memory) throw;
    context.device.lose(error.what());
  }
}

class ClEvent final : public backend::Event {
public:
  ClEvent(const Context& context, cl_event event) : context_(context), handle_(event) {}

  static cl_event handle_of(const backend::Event& event) {
    return static_cast<const ClEvent&>(event).handle_.get();
  }

  bool done() const override {
    const auto state = query<cl_int>(api().clGetEventInfo, handle_.get(), CL_EVENT_COMMAND_EXECUTION_STATUS);
    if (state < 0) check_work(context_, state);
    return state == CL_COMPLETE;
  }

  void synchronize() const override {
    cl_event event = handle_.get();
    check_work(context_, api().clWaitForEvents(1, &event));
  }

  double milliseconds_since(const backend::Event& start) const override {
    const auto end_of = [](const backend::Event& event) {
      return query<cl_ulong>(api().clGetEventProfilingInfo, handle_of(event), CL_PROFILING_COMMAND_END);
    };
    return static_cast<double>(static_cast<std::int64_t>(end_of(*this) - end_of(start))) * 1e-6;
  }

private:
  const Context& context_;
  Owned<cl_event> handle_;
};

class ClQueue final : public backend::Queue {
public:
  ClQueue(const Context& context, Owned<cl_command_queue> queue)
      : context_(context),
        queue_(std::move(queue)),
        scratch_(create("making a queue", api().clCreateBuffer, context.handle.get(), CL_MEM_READ_WRITE, 8,
                        nullptr)) {}

  void copy(backend::Region to, backend::Region from) override {
    auto* target = static_cast<cl_mem>(to.memory->handle);
    auto* source = static_cast<cl_mem>(from.memory->handle);
    if (from.memory->host) {
      check(api().clEnqueueWriteBuffer(queue_.get(), target, CL_FALSE, to.offset, to.size,
                                       from.memory->host + from.offset, 0, nullptr, nullptr),
            "an upload");
    } else if (to.memory->host) {
      check(api().clEnqueueReadBuffer(queue_.get(), source, CL_FALSE, from.offset, to.size,
                                      to.memory->host + to.offset, 0, nullptr, nullptr),
            "a download");
    } else {
      check(api().clEnqueueCopyBuffer(queue_.get(), source, target, from.offset, to.offset, to.size, 0,
                                      nullptr, nullptr),
            "a copy");
    }
    flush();
    keep_pace();
  }

  void launch(const backend::Kernel& kernel, const backend::Launch& launch) override {
    static_cast<const ClKernel&>(kernel).launch(queue_.get(), launch);
    flush();
    keep_pace();
  }

  std::unique_ptr<backend::Event> record(bool timed) override {
    cl_event handle = nullptr;
    // Drivers need not time a marker, so a timed event is a real command.
    check(timed ? api().clEnqueueCopyBuffer(queue_.get(), scratch_.get(), scratch_.get(), 0, 4, 4, 0, nullptr,
                                            &handle)
                : api().clEnqueueMarkerWithWaitList(queue_.get(), 0, nullptr, &handle),
          "recording an event");
    auto event = std::make_unique<ClEvent>(context_, handle);
    flush();
    return event;
  }

  void wait(const backend::Event& event) override {
    cl_event handle = ClEvent::handle_of(event);
    check(api().clEnqueueBarrierWithWaitList(queue_.get(), 1, &handle, nullptr), "waiting for an event");
  }

  void synchronize() override { check_work(context_, api().clFinish(queue_.get())); }
  void* native_handle() const override { return queue_.get(); }

private:
  // A driver may hold work back until it is flushed.
  void flush() { check(api().clFlush(queue_.get()), "starting the queue's work"); }

  /// A software driver holds any number of commands, so memory would grow while the host runs ahead of it.
  void keep_pace() {
    constexpr std::uint64_t commands_per_mark = 256;
    if (context_.device.properties.is_gpu || ++commands_ % commands_per_mark != 0) return;
    std::unique_ptr<backend::Event> mark = record(false);
    {
      const std::lock_guard lock(mark_mutex_);
      mark.swap(last_mark_);
    }
    if (mark) mark->synchronize();
  }

  const Context& context_;
  Owned<cl_command_queue> queue_;
  Owned<cl_mem> scratch_;
  std::atomic<std::uint64_t> commands_ = 0;
  std::mutex mark_mutex_;
  std::unique_ptr<backend::Event> last_mark_;
};

}  // namespace

std::unique_ptr<backend::Queue> make_queue(const Context& context, Owned<cl_command_queue> queue) {
  return std::make_unique<ClQueue>(context, std::move(queue));
}

}  // namespace kernelry::opencl
