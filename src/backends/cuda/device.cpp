#include "backends/cuda/cuda.hpp"
#include "backends/cuda/kernel.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "backends/cuda/queue.hpp"
#include "backends/cuda/tile_maps.hpp"
#include "backends/lowering.hpp"
#include "core/format.hpp"

namespace kernelry::cuda {
namespace {

struct DeviceMemory final : backend::Memory {
  DeviceMemory(const Context& context, std::size_t bytes) : context(context) {
    const Current current(context);
    context.check(context.api.allocate(&address, bytes), "allocating");
    size = bytes;
  }
  ~DeviceMemory() override {
    const Current current(context);
    context.api.release(address);
  }

  const Context& context;
};

struct PinnedMemory final : backend::Memory {
  PinnedMemory(const Context& context, std::size_t bytes) : owned(nullptr, {&context}) {
    const Current current(context);
    void* data = nullptr;
    context.check(context.api.allocate_host(&data, bytes, 0), "allocating pinned memory");
    host = static_cast<std::byte*>(data);
    owned.reset(host);
    size = bytes;
  }

  Owned<std::byte*, &Api::release_host> owned;
};

void require(const Api& api, Result code, const char* action) {
  if (code != result::success)
    fail(ErrorCode::backend_not_available, "{} gave {}", action, api.describe(code));
}

class CudaDevice final : public backend::Device, public TileMapper {
public:
  CudaDevice(const Api& api, int ordinal) : context_{api, *this} {
    require(api, api.device_get(&id_, ordinal), "finding the device");
    require(api, api.driver_version(&context_.driver_version), "asking for the driver's version");
    std::array<char, 256> name{};
    require(api, api.device_name(name.data(), name.size() - 1, id_), "asking for the device's name");
    std::size_t memory = 0;
    require(api, api.device_memory(&memory, id_), "asking for the device's memory");

    using enum DeviceAttribute;
    capability_ = attribute(capability_major) * 10 + attribute(capability_minor);
    const int shared_memory = std::max(attribute(max_shared_memory), attribute(max_shared_memory_opt_in));
    properties = {.name = name.data(),
                  .vendor = "NVIDIA",
                  .driver = formatted("CUDA {}.{}, sm_{}", driver_major(),
                                      context_.driver_version % 1000 / 10, capability_),
                  .is_gpu = true,
                  .memory = memory,
                  .max_allocation = memory,
                  .compute_units = attribute(multiprocessor_count),
                  .max_workgroup_size = attribute(max_threads_per_block),
                  .shared_memory = static_cast<std::size_t>(shared_memory),
                  .subgroup_size = attribute(warp_size),
                  .has_f64 = true,
                  .has_tensor_cores = capability_ >= 70};
    target = cuda::target;
    target.is_ampere_or_later = capability_ >= 80;
    limits = {.max_groups = {attribute(max_grid_x), attribute(max_grid_y), attribute(max_grid_z)},
              .has_clusters = capability_ >= 90 && api.launch_with != nullptr,
              .languages = {Language::ptx, Language::cuda}};
  }

  void start() override {
    require(context_.api, context_.api.context_retain(&context_.handle, id_), "starting the device");
  }

  std::unique_ptr<backend::Memory> allocate(std::size_t size) override {
    return std::make_unique<DeviceMemory>(context_, size);
  }

  std::unique_ptr<backend::Memory> allocate_staging(std::size_t size) override {
    return std::make_unique<PinnedMemory>(context_, size);
  }

  std::unique_ptr<backend::Memory> borrow_memory(void* native, std::size_t size) override {
    auto memory = std::make_unique<backend::Memory>();
    memory->address = reinterpret_cast<std::uintptr_t>(native);
    memory->size = size;
    return memory;
  }

  std::unique_ptr<backend::Queue> make_queue() override { return cuda::make_queue(context_); }

  std::unique_ptr<backend::Queue> borrow_queue(void* native) override {
    return cuda::borrow_queue(context_, static_cast<StreamHandle>(native));
  }

  std::unique_ptr<backend::Event> record_all_work() override { return cuda::record_all_work(context_); }

  std::string missing_compiler() const override {
    try {
      compiler();
      return {};
    } catch (const Error& error) {
      return error.what();
    }
  }

  std::string identity() const override {
    if (!missing_compiler().empty()) return {};
    return formatted("cuda {} {} {}", properties.name, properties.driver, compiler().identity());
  }

  std::unique_ptr<backend::Kernel> compile(const KernelSource& source, DType dtype,
                                           bool wide_index) override {
    backend::Lowered lowered = backend::lower(source, dtype, wide_index, *this);
    if (source.language == Language::ptx) return load(lowered.signature, false, source.source);
    const Compiled compiled = compiler().compile(lowered.source, capability_);
    lowered.signature.entry_point = compiled.symbol;
    return load(lowered.signature, lowered.portable, compiled.code);
  }

  std::unique_ptr<backend::Kernel> load(const Signature& signature, bool portable,
                                        std::string_view binary) override {
    return std::make_unique<CudaKernel>(context_, signature, portable, std::string(binary));
  }

  bool is_hopper() const override {
    return capability_ == 90 && context_.api.map_tiles && missing_compiler().empty() &&
           compiler().major() >= 12;
  }

  std::array<std::uint64_t, 16> map_tiles(std::uint64_t address, const std::array<std::int64_t, 3>& sizes,
                                          const std::array<std::int64_t, 2>& strides,
                                          int rows) const override {
    const Current current(context_);
    const std::array pitches{2 * strides[0], 2 * strides[1]};
    const std::array box{64, rows, 1};
    const std::array steps{1, 1, 1};
    TileMap map;
    context_.check(context_.api.map_tiles(&map, map_of_u16, 3, reinterpret_cast<void*>(address), sizes.data(),
                                          pitches.data(), box.data(), steps.data(), 0, map_swizzles_128_bytes,
                                          map_fetches_256_bytes, 0),
                   "describing a tensor's tiles");
    return map.words;
  }

private:
  int attribute(DeviceAttribute which) const {
    int value = 0;
    require(context_.api, context_.api.device_attribute(&value, which, id_), "asking about the device");
    return value;
  }

  int driver_major() const { return context_.driver_version / 1000; }
  const Nvrtc& compiler() const { return Nvrtc::find(driver_major()); }

  Context context_;
  int id_ = 0;
  int capability_ = 0;
};

}  // namespace

backend::Discovery discover() {
  const Api api = Api::load();
  require(api, api.init(0), "starting the driver");
  int count = 0;
  require(api, api.device_count(&count), "counting devices");
  backend::Discovery found;
  for (int ordinal = 0; ordinal < count; ++ordinal)
    found.devices.push_back(std::make_unique<CudaDevice>(api, ordinal));
  return found;
}

}  // namespace kernelry::cuda
