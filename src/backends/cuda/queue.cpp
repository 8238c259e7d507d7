#include "backends/cuda/queue.hpp"

#include <mutex>

#include "backends/cuda/kernel.hpp"

namespace kernelry::cuda {
namespace {

/// It has two names: null, and the legacy stream's 1.
bool is_default_stream(void* stream) { return reinterpret_cast<std::uintptr_t>(stream) <= 1; }

class CudaEvent final : public backend::Event {
public:
  CudaEvent(const Context& context, bool timed) : context_(context), handle_(nullptr, {&context}) {
    const Current current(context);
    EventHandle created = nullptr;
    context.check(context.api.event_create(&created, timed ? 0 : event_disable_timing), "making an event");
    handle_.reset(created);
  }

  static EventHandle handle_of(const backend::Event& event) {
    return static_cast<const CudaEvent&>(event).handle_.get();
  }

  bool done() const override {
    const OutsideCapture current(context_);
    const Result state = context_.api.event_query(handle_.get());
    state == result::not_ready ? context_.api.forget_error() : context_.check(state, "the queue's work");
    return state == result::success;
  }

  void synchronize() const override {
    const OutsideCapture current(context_);
    context_.check(context_.api.event_synchronize(handle_.get()), "the queue's work");
  }

  double milliseconds_since(const backend::Event& start) const override {
    const Current current(context_);
    float milliseconds = 0;
    context_.check(context_.api.event_elapsed(&milliseconds, handle_of(start), handle_.get()),
                   "timing events");
    return milliseconds;
  }

private:
  const Context& context_;
  Owned<EventHandle, &Api::event_destroy> handle_;
};

struct CudaGraph final : backend::Graph {
  CudaGraph(const Context& context, ExecutableHandle handle) : executable(handle, {&context}) {}

  Owned<ExecutableHandle, &Api::executable_destroy> executable;
};

class CudaQueue final : public backend::Queue {
public:
  CudaQueue(const Context& context, StreamHandle stream, bool is_owned)
      : context_(context), stream_(stream), owned_(is_owned ? stream : nullptr, {&context}) {}

  void copy(backend::Region to, backend::Region from) override {
    const Current current(context_);
    const Api& api = context_.api;
    const Address target = to.memory->address + to.offset;
    const Address source = from.memory->address + from.offset;
    if (from.memory->host) {
      context_.check(api.copy_to_device(target, from.memory->host + from.offset, to.size, stream_),
                     "an upload");
    } else if (to.memory->host) {
      context_.check(api.copy_to_host(to.memory->host + to.offset, source, to.size, stream_), "a download");
    } else {
      context_.check(api.copy_on_device(target, source, to.size, stream_), "a copy");
    }
  }

  void launch(const backend::Kernel& kernel, const backend::Launch& launch) override {
    const Current current(context_);
    static_cast<const CudaKernel&>(kernel).launch(stream_, launch);
  }

  std::unique_ptr<backend::Event> record(bool timed) override {
    const Current current(context_);
    auto event = std::make_unique<CudaEvent>(context_, timed);
    context_.check(context_.api.event_record(CudaEvent::handle_of(*event), stream_), "recording an event");
    return event;
  }

  void wait(const backend::Event& event) override {
    const Current current(context_);
    context_.check(context_.api.stream_wait(stream_, CudaEvent::handle_of(event), 0), "waiting for an event");
  }

  void synchronize() override {
    const OutsideCapture current(context_);
    context_.check(context_.api.stream_synchronize(stream_), "the queue's work");
  }

  void* native_handle() const override { return stream_; }

  bool is_ordered_with(void* native) const override {
    return native == stream_ || (is_default_stream(native) && (owned_ || is_default_stream(stream_)));
  }

  bool is_captured() const override {
    if (owned_) return false;
    const Current current(context_);
    int status = 0;
    context_.check(context_.api.capture_status(stream_, &status), "asking about a stream");
    return status != 0;
  }

  std::unique_ptr<backend::Graph> prepare(std::span<const backend::Command> commands) override {
    const Current current(context_);
    const Api& api = context_.api;
    // On a stream of its own, which no other thread's work can join.
    const std::unique_ptr<backend::Queue> capturing = make_queue(context_, stream_non_blocking);
    auto* stream = static_cast<StreamHandle>(capturing->native_handle());
    const std::lock_guard lock(context_.capture_mutex);
    context_.check(api.capture_begin(stream, capture_relaxed), "starting a graph");
    std::exception_ptr fault;
    try {
      capturing->run(commands);
    } catch (...) {
      fault = std::current_exception();
    }
    GraphHandle captured = nullptr;
    const Result ended = api.capture_end(stream, &captured);
    const Owned<GraphHandle, &Api::graph_destroy> graph(captured, {&context_});
    if (fault) std::rethrow_exception(fault);
    context_.check(ended, "ending a graph");
    ExecutableHandle executable = nullptr;
    context_.check(api.graph_instantiate(&executable, captured, 0), "preparing a graph");
    return std::make_unique<CudaGraph>(context_, executable);
  }

  void replay(const backend::Graph& graph) override {
    const Current current(context_);
    context_.check(context_.api.graph_launch(static_cast<const CudaGraph&>(graph).executable.get(), stream_),
                   "replaying a graph");
  }

private:
  const Context& context_;
  StreamHandle stream_;
  Owned<StreamHandle, &Api::stream_destroy> owned_;
};

}  // namespace

std::unique_ptr<backend::Queue> make_queue(const Context& context, unsigned flags) {
  const Current current(context);
  StreamHandle stream = nullptr;
  context.check(context.api.stream_create(&stream, flags), "making a stream");
  return std::make_unique<CudaQueue>(context, stream, true);
}

std::unique_ptr<backend::Queue> borrow_queue(const Context& context, StreamHandle stream) {
  return std::make_unique<CudaQueue>(context, stream, false);
}

std::unique_ptr<backend::Event> record_all_work(const Context& context) {
  const Current current(context);
  const std::lock_guard lock(context.capture_mutex);
  if (!context.api.context_record) {
    context.check(context.api.context_synchronize(), "the device's work");
    return nullptr;
  }
  auto event = std::make_unique<CudaEvent>(context, false);
  context.check(context.api.context_record(context.handle, CudaEvent::handle_of(*event)),
                "recording an event");
  return event;
}

}  // namespace kernelry::cuda
