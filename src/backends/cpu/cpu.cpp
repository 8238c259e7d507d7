// The CPU as a device. Its queues run each piece of work at once, on the caller's thread and the pool.
#include "backends/cpu/cpu.hpp"

#include <chrono>
#include <cstring>

#include <kernelry/extend/cpu/parallel.hpp>
#include <kernelry/extend/cpu/streaming.hpp>

#include "backends/cpu/kernels.hpp"
#include "core/format.hpp"
#include "core/settings.hpp"
#include "core/small_buffer.hpp"
#include "platform/host.hpp"
#include "platform/pages.hpp"

namespace kernelry::cpu {
namespace {

struct HostMemory final : backend::Memory {
  HostMemory(void* data, std::size_t bytes, bool owned) : owned(owned) {
    host = static_cast<std::byte*>(data);
    address = reinterpret_cast<std::uintptr_t>(data);
    size = bytes;
  }
  ~HostMemory() override {
    if (owned) free_pages(host);
  }

  bool owned;
};

struct HostEvent final : backend::Event {
  bool done() const override { return true; }
  void synchronize() const override {}
  double milliseconds_since(const backend::Event& start) const override {
    return std::chrono::duration<double, std::milli>(time - static_cast<const HostEvent&>(start).time)
        .count();
  }

  std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now();
};

class HostQueue final : public backend::Queue {
public:
  void copy(backend::Region to, backend::Region from) override {
    copy_bytes(to.memory->host + to.offset, from.memory->host + from.offset, to.size);
  }

  void launch(const backend::Kernel& kernel, const backend::Launch& launch) override {
    SmallBuffer<dialect::Bounds, 16> bounds(launch.buffers.size());
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      const std::byte* begin = launch.buffers[i].memory->host + launch.buffers[i].offset;
      bounds[i] = {begin, begin + launch.buffers[i].size};
    }
    static_cast<const HostKernel&>(kernel).run(launch.block, {bounds.data(), bounds.size()}, launch.groups);
  }

  std::unique_ptr<backend::Event> record(bool) override { return std::make_unique<HostEvent>(); }
  void wait(const backend::Event&) override {}
  void synchronize() override {}
  void* native_handle() const override { return nullptr; }
};

class HostDevice final : public backend::Device {
public:
  HostDevice() {
    const std::size_t memory = platform::usable_memory();
    properties = {.name = platform::processor_name("CPU"),
                  .vendor = platform::processor_vendor("unknown"),
                  .driver = is_debugging_   ? "built in, debugger"
                            : jit::is_built ? "built in"
                                            : "built in, interpreter",
                  .memory = memory,
                  .max_allocation = memory,
                  .compute_units = thread_count(),
                  .max_workgroup_size = 1024,
                  .shared_memory = std::size_t{256} << 10,
                  .subgroup_size = 8,
                  .has_f64 = true};
    target = {.subgroup_size = properties.subgroup_size,
              .max_block_size = UINT32_MAX,
              .shared_memory = static_cast<std::uint32_t>(properties.shared_memory)};
    limits.max_groups = {UINT32_MAX, UINT32_MAX, UINT32_MAX};
  }

  void start() override {}

  std::unique_ptr<backend::Memory> allocate(std::size_t size) override {
    return std::make_unique<HostMemory>(allocate_pages(size, size >= 2 * huge_page), size, true);
  }

  std::unique_ptr<backend::Memory> allocate_staging(std::size_t size) override { return allocate(size); }

  std::unique_ptr<backend::Memory> borrow_memory(void* native, std::size_t size) override {
    return std::make_unique<HostMemory>(native, size, false);
  }

  std::unique_ptr<backend::Queue> make_queue() override { return std::make_unique<HostQueue>(); }

  std::string identity() const override {
    if constexpr (jit::is_built) {
      if (!is_debugging_)
        return formatted("{}, {}, {}", properties.name, properties.driver, jit::identity(processor_));
    }
    return "";
  }

  std::unique_ptr<backend::Kernel> compile(const KernelSource& source, DType dtype,
                                           bool wide_index) override {
    const dialect::Specialization specialization{dtype, wide_index, target};
    if constexpr (jit::is_built) {
      if (!is_debugging_) return compiled_kernel(source, specialization, properties, processor_);
    }
    return interpreted_kernel(source, specialization, properties, is_debugging_);
  }

  std::unique_ptr<backend::Kernel> load(const Signature& signature, bool, std::string_view binary) override {
    if constexpr (jit::is_built) return loaded_kernel(signature, binary);
    fail(ErrorCode::compile_failed, "this build has no JIT, and so loads no machine code");
  }

private:
  const bool is_debugging_ = environment_flag("KERNELRY_DEBUG");
  const jit::Processor& processor_ = jit::Processor::of(vector_level());
};

}  // namespace

backend::Discovery discover() {
  backend::Discovery found;
  found.devices.push_back(std::make_unique<HostDevice>());
  return found;
}

void copy_bytes(void* to, const void* from, std::size_t size) {
  const auto copy = [&](std::int64_t begin, std::int64_t end) {
    auto* target = static_cast<char*>(to) + begin;
    const auto* source = static_cast<const char*>(from) + begin;
    if (is_worth_streaming(size)) return stream_bytes(target, source, end - begin);
    std::memcpy(target, source, end - begin);
  };
  parallel_for(static_cast<std::int64_t>(size), 256 << 10, copy);
}

}  // namespace kernelry::cpu
