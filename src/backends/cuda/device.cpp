#include "backends/cuda/cuda.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "backends/cuda/stream_device.hpp"
#include "backends/cuda/tile_maps.hpp"
#include "core/format.hpp"

namespace kernelry::cuda {
namespace {

class CudaDevice final : public StreamDevice, public TileMapper {
public:
  CudaDevice(const Api& api, int ordinal) : StreamDevice(api, ordinal) {
    using enum DeviceAttribute;
    capability_ = attribute(capability_major) * 10 + attribute(capability_minor);
    properties.vendor = "NVIDIA";
    properties.driver =
        formatted("CUDA {}.{}, sm_{}", driver_major(), context_.driver_version % 1000 / 10, capability_);
    properties.compute_units = attribute(multiprocessor_count);
    properties.max_workgroup_size = attribute(max_threads_per_block);
    properties.shared_memory = std::max(attribute(max_shared_memory), attribute(max_shared_memory_opt_in));
    properties.subgroup_size = attribute(warp_size);
    properties.has_tensor_cores = capability_ >= 70;
    target = cuda::target;
    target.is_ampere_or_later = capability_ >= 80;
    target.shared_memory = properties.shared_memory;

    target.matrix_unit = nvidia_matrix_unit(capability_, capability_ == 90 && driver_major() >= 12);
    limits = {.max_groups = {attribute(max_grid_x), attribute(max_grid_y), attribute(max_grid_z)},
              .has_clusters = capability_ >= 90 && api.launch_with != nullptr,
              .languages = {Language::ptx, Language::cuda}};
  }

  bool is_hopper() const override {
    return capability_ == 90 && context_.api.map_tiles && missing_compiler().empty() &&
           compiler().major() >= 12;
  }

  std::array<std::uint64_t, 16> map_tiles(std::uint64_t address, int item,
                                          const std::array<std::int64_t, 3>& sizes,
                                          const std::array<std::int64_t, 2>& pitches, int rows,
                                          bool rounds_to_tf32) const override {
    const Current current(context_);
    const int type = rounds_to_tf32 ? map_of_tf32
                     : item == 1    ? map_of_u8
                     : item == 2    ? map_of_u16
                                    : map_of_u32;
    const std::array box{128 / item, rows, 1};
    const std::array steps{1, 1, 1};
    TileMap map;
    context_.check(
        context_.api.map_tiles(&map, type, 3, reinterpret_cast<void*>(address), sizes.data(), pitches.data(),
                               box.data(), steps.data(), 0, map_swizzles_128_bytes, map_fetches_256_bytes, 0),
        "describing a tensor's tiles");
    return map.words;
  }

private:
  const std::string& compiler_identity() const override { return compiler().identity(); }
  Compiled compile_text(const KernelSource& source) const override {
    return compiler().compile(source, capability_);
  }

  int driver_major() const { return context_.driver_version / 1000; }
  const Nvrtc& compiler() const { return Nvrtc::find(driver_major(), capability_); }

  int capability_ = 0;
};

}  // namespace

backend::Discovery discover() { return StreamDevice::discover<CudaDevice>(Api::load()); }

}  // namespace kernelry::cuda
