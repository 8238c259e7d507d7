#include <memory>

#include "sharing.hpp"

namespace kernelry::python {
namespace {

/// A thread's `with queue:` blocks, innermost last.
thread_local std::vector<std::unique_ptr<QueueScope>> open_scopes;

/// It may hold the last of its queue, whose end waits for the work.
void close_scope() {
  if (!open_scopes.empty()) without_gil([] { open_scopes.pop_back(); });
}

nb::dict properties_of(Device device) {
  const DeviceProperties& properties = device.properties();
  nb::dict result;
  result["name"] = properties.name;
  result["vendor"] = properties.vendor;
  result["driver"] = properties.driver;
  result["is_gpu"] = properties.is_gpu;
  result["memory"] = properties.memory;
  result["max_allocation"] = properties.max_allocation;
  result["compute_units"] = properties.compute_units;
  result["max_workgroup_size"] = properties.max_workgroup_size;
  result["shared_memory"] = properties.shared_memory;
  result["subgroup_size"] = properties.subgroup_size;
  result["has_f64"] = properties.has_f64;
  result["has_tensor_cores"] = properties.has_tensor_cores;
  result["loop_limit"] = properties.loop_limit;
  return result;
}

/// A queue's end waits for its work, which other Python threads should not have to.
class PythonQueue {
public:
  explicit PythonQueue(Queue queue, nb::object stream = {})
      : queue_(std::move(queue)), stream_(std::move(stream)) {}
  PythonQueue(const PythonQueue&) = default;
  ~PythonQueue() {
    without_gil([&] { queue_.reset(); });
  }

  const Queue* operator->() const { return &*queue_; }
  const Queue& operator*() const { return *queue_; }

private:
  std::optional<Queue> queue_;
  /// Another library's, kept alive.
  nb::object stream_;
};

void* stream_handle(nb::handle stream) {
  nb::object number = nb::borrow(stream);
  if (nb::hasattr(stream, "__cuda_stream__")) {
    number = stream.attr("__cuda_stream__")()[1];
  } else if (nb::hasattr(stream, "cuda_stream")) {
    number = stream.attr("cuda_stream");
  } else if (nb::hasattr(stream, "ptr")) {
    number = stream.attr("ptr");
  }
  return reinterpret_cast<void*>(to_integer(number, "stream"));
}

void bind_queues(nb::module_& module) {
  nb::class_<Event>(module, "Event", "A point in a queue's work.")
      .def("done", &Event::done)
      .def("synchronize", &Event::synchronize, WithoutGil())
      .def("milliseconds_since", &Event::milliseconds_since, "start"_a, WithoutGil());

  nb::class_<PythonQueue>(module, "Queue",
                          "Work that runs in order. Inside `with queue:`, this thread's work goes to it.")
      .def(
          "__init__",
          [](PythonQueue* self, nb::handle name, nb::handle stream) {
            const Device device = to_device(name);
            const auto handle = stream.is_none() ? std::nullopt : std::optional(stream_handle(stream));
            new (self)
                PythonQueue(without_gil([&] { return handle ? wrap_queue(device, *handle) : Queue(device); }),
                            nb::borrow(stream));
          },
          "device"_a = nb::none(), nb::kw_only(), "stream"_a = nb::none())
      .def_prop_ro("device", [](const PythonQueue& queue) { return queue->device(); })
      .def_prop_ro(
          "native_handle",
          [](const PythonQueue& queue) { return reinterpret_cast<std::uintptr_t>(queue->native_handle()); })
      .def(
          "synchronize", [](const PythonQueue& queue) { queue->synchronize(); }, WithoutGil())
      .def(
          "record", [](const PythonQueue& queue) { return queue->record(); }, WithoutGil())
      .def(
          "wait", [](const PythonQueue& queue, const Event& event) { queue->wait(event); }, "event"_a,
          WithoutGil())
      .def(
          "__eq__", [](const PythonQueue& a, const PythonQueue& b) { return *a == *b; }, nb::is_operator())
      // A graph's queue has no native handle, and a device has few queues.
      .def("__hash__", [](const PythonQueue& queue) { return queue->device().index(); })
      .def("__enter__",
           [](nb::pointer_and_handle<PythonQueue> queue) {
             open_scopes.push_back(std::make_unique<QueueScope>(**queue.p));
             return nb::borrow(queue.h);
           })
      .def("__exit__", [](const PythonQueue&, const nb::args&) { close_scope(); });
}

/// A graph's end waits for its replays.
struct PythonGraph {
  explicit PythonGraph(Device device) : graph(std::in_place, device) {}
  PythonGraph(const PythonGraph&) = default;
  ~PythonGraph() {
    without_gil([&] { graph.reset(); });
  }

  std::optional<Graph> graph;
};

void bind_graphs(nb::module_& module) {
  nb::class_<PythonGraph>(module, "Graph",
                          "Inside `with graph:`, this thread's work for the device is recorded, and has no "
                          "effect until replay().")
      .def(
          "__init__", [](PythonGraph* self, nb::handle device) { new (self) PythonGraph(to_device(device)); },
          "device"_a = nb::none())
      .def("replay",
           [](const PythonGraph& self) {
             SharedCall call;
             call.uses_memory_of(self.graph->queue().device());
             call.run([&] { self.graph->replay(); });
           })
      .def("__enter__",
           [](nb::pointer_and_handle<PythonGraph> self) {
             open_scopes.push_back(std::make_unique<QueueScope>(self.p->graph->queue()));
             return nb::borrow(self.h);
           })
      .def("__exit__", [](const PythonGraph& self, const nb::args&) {
        close_scope();
        without_gil([&] { self.graph->finish(); });
      });
}

}  // namespace

void bind_devices(nb::module_& module) {
  nb::class_<Device>(module, "Device", "A handle to a device, from kr.device or kr.devices.")
      .def_prop_ro("backend", [](Device device) { return to_string(device.backend()); })
      .def_prop_ro("index", &Device::index)
      .def_prop_ro("properties", properties_of)
      .def_prop_ro("queue",
                   [](Device device) { return PythonQueue(without_gil([&] { return device.queue(); })); })
      .def(
          "supports", [](Device device, nb::handle dtype) { return device.supports(to_dtype(dtype)); },
          "dtype"_a)
      .def("synchronize", &Device::synchronize, WithoutGil())
      .def("trim_memory", &Device::trim_memory, WithoutGil(), "Gives the pool's unused memory back.")
      .def("__str__", [](Device device) { return to_string(device); })
      .def("__repr__", [](Device device) { return "kr.device('" + to_string(device) + "')"; })
      .def(
          "__eq__", [](Device a, Device b) { return a == b; }, nb::is_operator())
      .def("__hash__", [](Device device) { return std::hash<std::string>()(to_string(device)) >> 1; });
  bind_queues(module);
  bind_graphs(module);

  module.def(
      "device", [](nb::handle name) { return to_device(name); }, "name"_a = nb::none(),
      "The device of that name, such as 'cuda:1' or 'vulkan'; with no name, the best one.");
  module.def("devices", Device::all, WithoutGil(), "Every device that opens.");
}

}  // namespace kernelry::python
