// Devices, queues and events.
#include <kernelry/interop.hpp>

#include "capi/handles.hpp"
#include "core/append_only_map.hpp"

using namespace kernelry;
using namespace kernelry::capi;

const kr_device* capi::handle_of(Device device) {
  static AppendOnlyMap<Device, kr_device> handles;
  const auto hash = static_cast<std::uint64_t>(device.backend());
  if (const kr_device* known = handles.find(hash, device)) return known;
  return &handles.add(hash, device, kr_device{device, to_string(device)});
}

kr_status kr_device_open(const char* name, const kr_device** device) {
  return give(device, [&] { return handle_of(name ? Device::open(name) : Device::best()); });
}

kr_status kr_device_list(const kr_device** devices, size_t capacity, size_t* count) {
  return give(count, [&] {
    const std::span places = array_of(devices, capacity, "devices");
    std::vector<const kr_device*> handles;
    for (const Device device : Device::all()) handles.push_back(handle_of(device));
    std::copy_n(handles.begin(), std::min(handles.size(), capacity), places.begin());
    return handles.size();
  });
}

kr_status kr_device_get_info(const kr_device* device, kr_device_info* info) {
  return give_struct(info, "info", [&] {
    const DeviceProperties& properties = object_of(device, "device").properties();
    return kr_device_info{.id = device->id.c_str(),
                          .name = properties.name.c_str(),
                          .vendor = properties.vendor.c_str(),
                          .driver = properties.driver.c_str(),
                          .backend = static_cast<kr_backend>(device->object.backend()),
                          .index = device->object.index(),
                          .memory = properties.memory,
                          .max_allocation = properties.max_allocation,
                          .shared_memory = properties.shared_memory,
                          .loop_limit = properties.loop_limit,
                          .compute_units = properties.compute_units,
                          .max_workgroup_size = properties.max_workgroup_size,
                          .subgroup_size = properties.subgroup_size,
                          .is_gpu = properties.is_gpu,
                          .has_f64 = properties.has_f64,
                          .has_tensor_cores = properties.has_tensor_cores};
  });
}

kr_status kr_device_trim_memory(const kr_device* device) {
  return guarded([&] { object_of(device, "device").trim_memory(); });
}

kr_status kr_queue_default(const kr_device* device, kr_queue** queue) {
  return give_handle(queue, [&] { return object_of(device, "device").queue(); });
}

kr_status kr_queue_create(const kr_device* device, kr_queue** queue) {
  return give_handle(queue, [&] { return Queue(object_of(device, "device")); });
}

kr_status kr_queue_wrap(const kr_device* device, void* native, kr_queue** queue) {
  return give_handle(queue, [&] { return wrap_queue(object_of(device, "device"), native); });
}

kr_status kr_queue_native_handle(const kr_queue* queue, void** native) {
  return give(native, [&] { return object_of(queue, "queue").native_handle(); });
}

kr_status kr_queue_synchronize(const kr_queue* queue) {
  return guarded([&] { object_of(queue, "queue").synchronize(); });
}

kr_status kr_queue_record(const kr_queue* queue, kr_event** event) {
  return give_handle(event, [&] { return object_of(queue, "queue").record(); });
}

kr_status kr_queue_wait(const kr_queue* queue, const kr_event* event) {
  return guarded([&] { object_of(queue, "queue").wait(object_of(event, "event")); });
}

void kr_queue_retain(kr_queue* queue) { retain(queue); }
void kr_queue_release(kr_queue* queue) { release(queue); }

kr_status kr_event_done(const kr_event* event, int32_t* done) {
  return give(done, [&] { return object_of(event, "event").done(); });
}

kr_status kr_event_synchronize(const kr_event* event) {
  return guarded([&] { object_of(event, "event").synchronize(); });
}

kr_status kr_event_milliseconds(const kr_event* start, const kr_event* end, double* milliseconds) {
  return give(milliseconds,
              [&] { return object_of(end, "end").milliseconds_since(object_of(start, "start")); });
}

void kr_event_retain(kr_event* event) { retain(event); }
void kr_event_release(kr_event* event) { release(event); }
