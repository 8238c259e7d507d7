// All that the runtime asks of a back end. Any thread may call any function, and a fault throws.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <kernelry/device.hpp>
#include <kernelry/error.hpp>

#include "core/signature.hpp"

namespace kernelry::backend {

/// Owns something of a driver's, so it stays in one place.
class Object {
public:
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;
};

/// No queued work may be using it when it is destroyed.
struct Memory : Object {
  /// As kernels see it; 0 where memory has no address.
  std::uint64_t address = 0;
  /// The cl_mem or VkBuffer, and how far into it the memory starts.
  void* handle = nullptr;
  std::size_t handle_offset = 0;
  /// Set for staging memory and on the CPU.
  std::byte* host = nullptr;
  std::size_t size = 0;
};

struct Region {
  const Memory* memory;
  std::size_t offset;
  std::size_t size;
};

class Event : public Object {
public:
  virtual bool done() const = 0;
  virtual void synchronize() const = 0;
  /// Both are timed, and done.
  virtual double milliseconds_since(const Event& start) const = 0;
};

class Kernel : public Object {
public:
  /// What Device::load takes; empty if the kernel cannot be stored.
  virtual std::string binary() const = 0;

  Signature signature;
  /// It comes from the dialect, and is called as signature.hpp says of portable kernels.
  bool portable = false;
};

struct Launch {
  Dim3 groups;
  /// Every parameter, at its place. A back end does not look inside a value.
  std::span<const std::byte> block;
  /// The bytes that each buffer's view spans, in order; then the status, if the kernel has one.
  std::span<const Region> buffers;
  /// Holds the block, if it is spilled.
  const Memory* spill = nullptr;
  std::size_t dynamic_shared_memory = 0;
  Dim3 cluster_size;

  std::size_t bytes() const {
    std::size_t total = 0;
    for (const Region& buffer : buffers) total += buffer.size;
    return total;
  }
};

/// A launch or, with no kernel, a copy within the device.
struct Command {
  const Kernel* kernel = nullptr;
  Launch launch;
  Region to{};
  Region from{};
};

/// Commands in the driver's own form. No queued work may be using it when it is destroyed.
class Graph : public Object {};

/// Runs its work in order. Only synchronize() waits for it.
class Queue : public Object {
public:
  /// The regions have one size, which is not 0, and do not overlap. One may be staging memory.
  virtual void copy(Region to, Region from) = 0;
  virtual void launch(const Kernel& kernel, const Launch& launch) = 0;
  /// The event may outlive the queue.
  virtual std::unique_ptr<Event> record(bool timed) = 0;
  virtual void wait(const Event& event) = 0;
  virtual void synchronize() = 0;
  virtual void* native_handle() const = 0;
  /// Whether the driver by itself keeps this queue's work in order with that of a native one.
  virtual bool is_ordered_with(void* native) const { return native == native_handle(); }
  /// Whether another library is making a graph of its work, which then does not run.
  virtual bool is_captured() const { return false; }

  void run(std::span<const Command> commands);
  /// Null where the driver has nothing cheaper than run().
  virtual std::unique_ptr<Graph> prepare(std::span<const Command>) { return nullptr; }
  virtual void replay(const Graph&) {}
};

struct Limits {
  Dim3 max_groups;
  /// In one launch, over all axes.
  std::int64_t max_threads = INT64_MAX;
  /// A native kernel's buffer must start at a multiple of this. 0 where it takes any address.
  std::size_t binding_alignment = 0;
  bool has_clusters = false;
  /// Besides the portable one, in order of preference.
  std::vector<Language> languages;
};

class Device : public Object {
public:
  /// Takes the costly step of making a context. It comes once, before any call below.
  virtual void start() = 0;

  virtual std::unique_ptr<Memory> allocate(std::size_t size) = 0;
  /// Host memory that Queue::copy reads and writes at full speed.
  virtual std::unique_ptr<Memory> allocate_staging(std::size_t size) = 0;
  virtual std::unique_ptr<Queue> make_queue() = 0;

  /// These use a caller's pointer or cl_mem, and stream or command queue, which stay the caller's.
  virtual std::unique_ptr<Memory> borrow_memory(void* native, std::size_t size);
  virtual std::unique_ptr<Queue> borrow_queue(void* native);
  /// Follows all the work that the device has been given so far, by other libraries too. Null if it is done.
  /// It spoils a graph that one of them is capturing.
  virtual std::unique_ptr<Event> record_all_work() { return nullptr; }

  /// Names the device, the driver, the compiler and its options, for cache keys. Empty if its kernels
  /// cannot be stored.
  virtual std::string identity() const = 0;
  virtual std::unique_ptr<Kernel> compile(const KernelSource& source, DType dtype, bool wide_index) = 0;
  virtual std::unique_ptr<Kernel> load(const Signature& signature, bool portable,
                                       std::string_view binary) = 0;

  /// Why only binaries can run here; empty if sources can. It needs no start().
  virtual std::string missing_compiler() const { return {}; }

  /// Throws device_lost, now and from each later throw_if_lost(), with the first cause.
  [[noreturn]] void lose(std::string_view cause) const;
  void throw_if_lost() const {
    if (lost_.load(std::memory_order_acquire)) lose({});
  }

  DeviceProperties properties;
  Target target;
  Limits limits;
  /// A GPU that shares the host's memory, and so is the slower one where there are two.
  bool is_integrated = false;

private:
  mutable std::once_flag first_loss_;
  mutable std::string cause_;
  mutable std::atomic<bool> lost_ = false;
};

/// What a driver offers. A driver that is missing throws backend_not_available instead.
struct Discovery {
  std::vector<std::unique_ptr<Device>> devices;
  /// Why others were left out.
  std::vector<std::string> problems;

  /// Runs a step whose failure must not hide the other devices.
  template <class Step>
  void attempt(Step step) {
    try {
      step();
    } catch (const Error& error) {
      problems.emplace_back(error.what());
    }
  }
};

}  // namespace kernelry::backend
