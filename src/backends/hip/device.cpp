#include "backends/cuda/stream_device.hpp"
#include "backends/hip/api.hpp"
#include "backends/hip/hip.hpp"
#include "backends/hip/hiprtc.hpp"
#include "core/format.hpp"

namespace kernelry::hip {
namespace {

class HipDevice final : public cuda::StreamDevice {
public:
  HipDevice(const cuda::Api& api, int ordinal) : StreamDevice(api, ordinal) {
    Properties described{};
    api.require(Runtime::get().properties(&described, id_), "asking about the device");
    described.architecture.back() = '\0';
    architecture_ = described.architecture.data();

    using enum DeviceAttribute;
    const int version = context_.driver_version;
    properties.vendor = "AMD";
    properties.driver = formatted("HIP {}.{}.{}, {}", version / 10'000'000, version / 100'000 % 100,
                                  version % 100'000, architecture_);
    properties.compute_units = attribute(multiprocessor_count);
    properties.max_workgroup_size = attribute(max_threads_per_block);
    properties.shared_memory = attribute(max_shared_memory);
    properties.subgroup_size = attribute(warp_size);
    is_integrated = attribute(integrated) != 0;
    target = hip::target(properties.subgroup_size, architecture_);
    target.shared_memory = properties.shared_memory;
    limits = {.max_groups = {attribute(max_grid_x), attribute(max_grid_y), attribute(max_grid_z)},
              .max_threads = UINT32_MAX,
              .languages = {Language::hip}};
  }

private:
  const std::string& compiler_identity() const override { return Hiprtc::find().identity(); }
  cuda::Compiled compile_text(const KernelSource& source) const override {
    return Hiprtc::find().compile(source, architecture_);
  }

  std::string architecture_;
};

}  // namespace

backend::Discovery discover() { return cuda::StreamDevice::discover<HipDevice>(Runtime::get().api); }

}  // namespace kernelry::hip
