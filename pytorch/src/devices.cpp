// The devices, their streams and their events.
#include <ATen/Context.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <chrono>
#include <cstdlib>
#include <map>
#include <mutex>
#include <thread>

#include "generator.hpp"
#include "memory.hpp"
#include "pinned.hpp"

namespace kernelry::pytorch {
namespace {

/// One GPU shows under several back ends, so by default only the best device's is taken.
std::vector<Device> find_devices() {
  std::vector<Device> found;
  const char* names = std::getenv("KERNELRY_TORCH_DEVICES");
  for (const std::string& name : split_list(names == nullptr ? "" : names)) {
    const Device device = Device::open(name);
    TORCH_CHECK(std::ranges::count(found, device) == 0, "KERNELRY_TORCH_DEVICES names ", to_string(device),
                " twice");
    found.push_back(device);
  }
  if (!found.empty()) return found;
  const Device best = Device::best();
  found.push_back(best);
  if (!best.properties().is_gpu) return found;
  for (const Device& other : Device::all()) {
    if (other != best && other.backend() == best.backend() && other.properties().is_gpu)
      found.push_back(other);
  }
  return found;
}

/// PyTorch never ends a stream, so as on CUDA, new ones take turns with a few queues. Stream 0 is the
/// default.
class Streams {
public:
  c10::Stream take(c10::Device device) {
    const std::lock_guard lock(mutex_);
    return c10::Stream(c10::Stream::UNSAFE, device, 1 + turns_++ % pooled);
  }

  Queue queue_of(const c10::Stream& stream) {
    const c10::DeviceIndex index = resolved(stream.device_index());
    if (stream.id() == 0) return devices()[index].default_queue();
    const std::lock_guard lock(mutex_);
    return queues_[index].try_emplace(stream.id(), devices()[index]).first->second;
  }

  std::vector<Queue> all_of(c10::DeviceIndex index) {
    std::vector<Queue> all{devices()[index].default_queue()};
    const std::lock_guard lock(mutex_);
    for (const auto& [id, queue] : queues_[index]) all.push_back(queue);
    return all;
  }

private:
  static constexpr c10::StreamId pooled = 32;

  std::mutex mutex_;
  c10::StreamId turns_ = 0;
  std::map<c10::DeviceIndex, std::map<c10::StreamId, Queue>> queues_;
};

Streams& streams = *new Streams;

/// A stream other than the default is also the thread's queue, so a user's own kernels follow it.
struct CurrentStream {
  CurrentStream(c10::StreamId id, Queue queue) : id(id), scope(std::move(queue)) {}

  c10::StreamId id;
  QueueScope scope;
};

thread_local c10::DeviceIndex current_device = 0;
thread_local std::map<c10::DeviceIndex, CurrentStream> current_streams;

class Guard final : public c10::impl::DeviceGuardImplInterface {
public:
  c10::DeviceType type() const override { return device_type; }
  c10::Device getDevice() const override { return {device_type, current_device}; }
  void setDevice(c10::Device device) const override { current_device = resolved(device.index()); }
  void uncheckedSetDevice(c10::Device device) const noexcept override { current_device = device.index(); }
  c10::Device exchangeDevice(c10::Device device) const override {
    return {device_type, std::exchange(current_device, resolved(device.index()))};
  }

  c10::DeviceIndex deviceCount() const noexcept override {
    try {
      return static_cast<c10::DeviceIndex>(devices().size());
    } catch (const std::exception&) {
      // The first use of a device gives the reason.
      return 0;
    }
  }

  c10::Stream getDefaultStream(c10::Device device) const override {
    return c10::Stream(c10::Stream::DEFAULT, whole(device));
  }
  c10::Stream getNewStream(c10::Device device, int) const override { return streams.take(whole(device)); }
  c10::Stream getStreamFromGlobalPool(c10::Device device, bool) const override {
    return getNewStream(device, 0);
  }

  c10::Stream getStream(c10::Device device) const override {
    const auto found = current_streams.find(resolved(device.index()));
    return c10::Stream(c10::Stream::UNSAFE, whole(device),
                       found == current_streams.end() ? 0 : found->second.id);
  }

  c10::Stream exchangeStream(c10::Stream stream) const override {
    const c10::Stream old = getStream(stream.device());
    if (old == stream) return old;
    current_streams.erase(old.device_index());
    if (stream.id() != 0)
      current_streams.try_emplace(old.device_index(), stream.id(), streams.queue_of(stream));
    return old;
  }

  bool queryStream(const c10::Stream& stream) const override {
    // An event takes a moment to pass through even an idle queue.
    const Event event = streams.queue_of(stream).record();
    const auto limit = std::chrono::steady_clock::now() + std::chrono::milliseconds(10);
    while (!event.done() && std::chrono::steady_clock::now() < limit) std::this_thread::yield();
    return event.done();
  }
  void synchronizeStream(const c10::Stream& stream) const override {
    translating_errors([&] { streams.queue_of(stream).synchronize(); });
  }
  void synchronizeDevice(c10::DeviceIndex index) const override {
    for (const Queue& queue : streams.all_of(resolved(index)))
      translating_errors([&] { queue.synchronize(); });
  }

  void record(void** event, const c10::Stream& stream, c10::DeviceIndex index,
              c10::EventFlag) const override {
    destroyEvent(std::exchange(*event, new Event(streams.queue_of(stream).record())), index);
  }
  void destroyEvent(void* event, c10::DeviceIndex) const noexcept override {
    delete static_cast<Event*>(event);
  }
  void block(void* event, const c10::Stream& stream) const override {
    if (event != nullptr) streams.queue_of(stream).wait(*static_cast<Event*>(event));
  }
  bool queryEvent(void* event) const override {
    return event == nullptr || static_cast<Event*>(event)->done();
  }
  void synchronizeEvent(void* event) const override {
    if (event != nullptr) translating_errors([&] { static_cast<Event*>(event)->synchronize(); });
  }
  double elapsedTime(void* start, void* end, c10::DeviceIndex) const override {
    TORCH_CHECK(start != nullptr && end != nullptr,
                "Both events must be recorded before their time is asked for");
    return static_cast<Event*>(end)->milliseconds_since(*static_cast<Event*>(start));
  }

private:
  static c10::Device whole(c10::Device device) { return {device_type, resolved(device.index())}; }
};

class Hooks final : public at::PrivateUse1HooksInterface {
public:
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex) const override { return true; }
  c10::DeviceIndex deviceCount() const override { return Guard().deviceCount(); }
  c10::DeviceIndex getCurrentDevice() const override { return current_device; }
  void setCurrentDevice(c10::DeviceIndex index) const override { current_device = resolved(index); }
  c10::DeviceIndex exchangeDevice(c10::DeviceIndex index) const override {
    return std::exchange(current_device, resolved(index));
  }
  c10::DeviceIndex maybeExchangeDevice(c10::DeviceIndex index) const override {
    return exchangeDevice(index);
  }

  const at::Generator& getDefaultGenerator(c10::DeviceIndex index) const override {
    return default_generator(resolved(index));
  }
  at::Generator getNewGenerator(c10::DeviceIndex index) const override {
    return new_generator(resolved(index));
  }

  at::Device getDeviceFromPtr(void* data) const override { return to_torch(locate(data).bytes.device()); }
  /// Where CUDA works, PyTorch pins some tensors with CUDA's allocator, whatever the accelerator is.
  bool isPinnedPtr(const void* data) const override {
    return is_pinned(data) || at::globalContext().isPinnedPtr(data, at::kCUDA);
  }
  at::Allocator* getPinnedMemoryAllocator() const override { return &pinned_allocator(); }
  void resizePrivateUse1Bytes(const c10::Storage& storage, std::size_t size) const override {
    resize_storage(storage, size);
  }
};

[[maybe_unused]] const bool registers_device = [] {
  c10::impl::registerDeviceGuard(device_type, new Guard);
  at::RegisterPrivateUse1HooksInterface(new Hooks);
  c10::SetAllocator(device_type, &device_allocator());
  at::setHostAllocator(device_type, &pinned_allocator());
  // Until then, no pointer counts as pinned.
  at::globalContext().lazyInitDevice(device_type);
  return true;
}();

}  // namespace

const std::vector<Device>& devices() {
  static const auto& found = *new std::vector(translating_errors(find_devices));
  return found;
}

c10::DeviceIndex resolved(c10::DeviceIndex index) {
  TORCH_CHECK(index < std::ssize(devices()), "there is no device kernelry:", int{index},
              ", since the count is ", devices().size());
  return index < 0 ? current_device : index;
}

void follow_other_streams(c10::DeviceIndex index) {
  const Queue own = device_at(index).queue();
  for (const Queue& other : streams.all_of(resolved(index))) {
    if (other != own) own.wait(other.record());
  }
}

c10::Device to_torch(Device device) {
  const auto found = std::ranges::find(devices(), device);
  TORCH_CHECK(found != devices().end(), to_string(device),
              " is none of PyTorch's devices: name it in KERNELRY_TORCH_DEVICES");
  return {device_type, static_cast<c10::DeviceIndex>(found - devices().begin())};
}

}  // namespace kernelry::pytorch
