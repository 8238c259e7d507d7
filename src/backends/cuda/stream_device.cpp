#include "backends/cuda/stream_device.hpp"

#include "backends/cuda/kernel.hpp"
#include "backends/cuda/queue.hpp"
#include "backends/lowering.hpp"
#include "core/format.hpp"

namespace kernelry::cuda {
namespace {

struct DeviceMemory final : backend::Memory {
  DeviceMemory(const Context& context, std::size_t bytes) : context(context) {
    const OutsideCapture current(context);
    context.check(context.api.allocate(&address, bytes), "allocating");
    size = bytes;
  }
  ~DeviceMemory() override {
    const OutsideCapture current(context);
    context.api.release(address);
  }

  const Context& context;
};

struct StagingMemory final : backend::Memory {
  StagingMemory(const Context& context, std::size_t bytes) : owned(nullptr, {&context}) {
    const OutsideCapture current(context);
    void* data = nullptr;
    context.check(context.api.allocate_host(&data, bytes, 0), "allocating pinned memory");
    host = static_cast<std::byte*>(data);
    owned.reset(host);
    size = bytes;
  }

  Owned<std::byte*, &Api::release_host> owned;
};

}  // namespace

StreamDevice::StreamDevice(const Api& api, int ordinal) : context_{api, *this} {
  api.require(api.device_get(&id_, ordinal), "finding the device");
  api.require(api.driver_version(&context_.driver_version), "asking for the driver's version");
  std::array<char, 256> name{};
  api.require(api.device_name(name.data(), name.size() - 1, id_), "asking for the device's name");
  std::size_t memory = 0;
  api.require(api.device_memory(&memory, id_), "asking for the device's memory");
  properties = {
      .name = name.data(), .is_gpu = true, .memory = memory, .max_allocation = memory, .has_f64 = true};
}

void StreamDevice::start() {
  context_.api.require(context_.api.context_retain(&context_.handle, id_), "starting the device");
}

std::unique_ptr<backend::Memory> StreamDevice::allocate(std::size_t size) {
  return std::make_unique<DeviceMemory>(context_, size);
}

std::unique_ptr<backend::Memory> StreamDevice::allocate_staging(std::size_t size) {
  return std::make_unique<StagingMemory>(context_, size);
}

std::unique_ptr<backend::Memory> StreamDevice::borrow_memory(void* native, std::size_t size) {
  auto memory = std::make_unique<backend::Memory>();
  memory->address = reinterpret_cast<std::uintptr_t>(native);
  memory->size = size;
  return memory;
}

std::unique_ptr<backend::Queue> StreamDevice::make_queue() {
  return cuda::make_queue(context_, stream_blocking);
}

std::unique_ptr<backend::Queue> StreamDevice::borrow_queue(void* native) {
  return cuda::borrow_queue(context_, static_cast<StreamHandle>(native));
}

std::unique_ptr<backend::Event> StreamDevice::record_all_work() { return cuda::record_all_work(context_); }

std::string StreamDevice::missing_compiler() const {
  try {
    compiler_identity();
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

std::string StreamDevice::identity() const {
  if (!missing_compiler().empty()) return {};
  return formatted("{} {} {} {}", target.language, properties.name, properties.driver, compiler_identity());
}

std::unique_ptr<backend::Kernel> StreamDevice::compile(const KernelSource& source, DType dtype,
                                                       bool wide_index) {
  backend::Lowered lowered = backend::lower(source, dtype, wide_index, *this);
  if (source.language == Language::ptx) return load(lowered.signature, false, lowered.source.source);
  const Compiled compiled = compile_text(lowered.source);
  lowered.signature.entry_point = compiled.symbol;
  return load(lowered.signature, lowered.portable, compiled.code);
}

std::unique_ptr<backend::Kernel> StreamDevice::load(const Signature& signature, bool portable,
                                                    std::string_view binary) {
  return std::make_unique<CudaKernel>(context_, signature, portable, std::string(binary));
}

}  // namespace kernelry::cuda
