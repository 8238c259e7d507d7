#include "generator.hpp"

#include <cstring>
#include <random>

namespace kernelry::pytorch {
namespace {

class Generator final : public c10::GeneratorImpl {
public:
  explicit Generator(c10::DeviceIndex index)
      : GeneratorImpl({pytorch::device_type, index}, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)) {
    set_current_seed(c10::default_rng_seed_val);
  }

  static c10::DeviceType device_type() { return pytorch::device_type; }

  void set_current_seed(std::uint64_t seed) override { restore({seed, 0}); }
  std::uint64_t current_seed() const override { return state_.seed; }
  void set_offset(std::uint64_t offset) override { state_.draws = offset; }
  std::uint64_t get_offset() const override { return state_.draws; }

  std::uint64_t seed() override {
    set_current_seed(c10::detail::getNonDeterministicRandom());
    return state_.seed;
  }

  void set_state(const c10::TensorImpl& bytes) override {
    at::detail::check_rng_state(bytes);
    TORCH_CHECK(bytes.numel() == sizeof state_, "a generator's state has ", sizeof state_, " bytes, not ",
                bytes.numel());
    State state{};
    std::memcpy(&state, bytes.data(), sizeof state);
    restore(state);
  }

  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    const at::TensorBase bytes = at::detail::empty_cpu({sizeof state_}, at::kByte);
    std::memcpy(bytes.data_ptr(), &state_, sizeof state_);
    return bytes.getIntrusivePtr();
  }

  std::int64_t take(std::int64_t count) {
    const std::lock_guard lock(mutex_);
    return static_cast<std::int64_t>(start_ + std::exchange(state_.draws, state_.draws + count));
  }

private:
  struct State {
    std::uint64_t seed;
    std::uint64_t draws;
  };

  /// Neighbouring seeds must start far apart.
  void restore(State state) {
    state_ = state;
    start_ = std::mt19937_64(state.seed)();
  }

  Generator* clone_impl() const override {
    auto* copy = new Generator(device_.index());
    copy->restore(state_);
    return copy;
  }

  State state_{};
  std::uint64_t start_ = 0;
};

thread_local RecordedDraws* recorded_draws = nullptr;

}  // namespace

at::Generator new_generator(c10::DeviceIndex index) { return at::make_generator<Generator>(index); }

const at::Generator& default_generator(c10::DeviceIndex index) {
  static const auto& generators = *[] {
    auto all = std::make_unique<std::vector<at::Generator>>();
    for (const Device& device : devices()) all->push_back(new_generator(to_torch(device).index()));
    return all.release();
  }();
  return generators[index];
}

std::int64_t take_offsets(const std::optional<at::Generator>& generator, c10::DeviceIndex index,
                          std::int64_t count) {
  return at::get_generator_or_default<Generator>(generator, default_generator(resolved(index)))->take(count);
}

Varying<std::int64_t> draw(const std::optional<at::Generator>& generator, c10::DeviceIndex index) {
  if (recorded_draws == nullptr) return take_offsets(generator, index);
  TORCH_CHECK(!generator || !generator->defined(), "a graph draws only from the default generator");
  return recorded_draws->next();
}

RecordedDraws::RecordedDraws(Tensor first) : first_(std::move(first)) { recorded_draws = this; }
RecordedDraws::~RecordedDraws() { recorded_draws = nullptr; }

}  // namespace kernelry::pytorch
