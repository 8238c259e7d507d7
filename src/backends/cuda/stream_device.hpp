#pragma once

#include "backends/cuda/context.hpp"
#include "backends/cuda/rtc.hpp"

namespace kernelry::cuda {

/// All of a device that CUDA and HIP share. Each adds its properties and its compiler.
class StreamDevice : public backend::Device {
public:
  void start() override;
  std::unique_ptr<backend::Memory> allocate(std::size_t size) override;
  std::unique_ptr<backend::Memory> allocate_staging(std::size_t size) override;
  std::unique_ptr<backend::Memory> borrow_memory(void* native, std::size_t size) override;
  std::unique_ptr<backend::Queue> make_queue() override;
  std::unique_ptr<backend::Queue> borrow_queue(void* native) override;
  std::unique_ptr<backend::Event> record_all_work() override;

  std::string missing_compiler() const override;
  std::string identity() const override;
  std::unique_ptr<backend::Kernel> compile(const KernelSource& source, DType dtype, bool wide_index) override;
  std::unique_ptr<backend::Kernel> load(const Signature& signature, bool portable,
                                        std::string_view binary) override;

  const Context& context() const { return context_; }

  /// Starts the driver, and makes a `Kind` for each of its devices.
  template <class Kind>
  static backend::Discovery discover(const Api& api) {
    api.require(api.init(0), "starting the driver");
    int count = 0;
    api.require(api.device_count(&count), "counting devices");
    backend::Discovery found;
    for (int ordinal = 0; ordinal < count; ++ordinal)
      found.devices.push_back(std::make_unique<Kind>(api, ordinal));
    return found;
  }

protected:
  /// Fills the name and the memory.
  StreamDevice(const Api& api, int ordinal);

  /// Takes the driver's own number for it.
  template <class Attribute>
  int attribute(Attribute which) const {
    int value = 0;
    context_.api.require(context_.api.device_attribute(&value, static_cast<DeviceAttribute>(which), id_),
                         "asking about the device");
    return value;
  }

  /// These throw backend_not_available if the compiler is missing.
  virtual const std::string& compiler_identity() const = 0;
  virtual Compiled compile_text(const KernelSource& source) const = 0;

  Context context_;
  int id_ = 0;
};

}  // namespace kernelry::cuda
