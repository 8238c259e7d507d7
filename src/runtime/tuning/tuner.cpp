#include <algorithm>
#include <bit>
#include <chrono>

#include <kernelry/tuner.hpp>

#include "core/append_only_map.hpp"
#include "core/embedded.hpp"
#include "core/format.hpp"
#include "core/settings.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "runtime/tensor/unwritten.hpp"
#include "runtime/tuning/results.hpp"

namespace kernelry {
namespace {

struct WorkClass {
  Device device;
  DType dtype;
  /// A byte for each size.
  std::uint64_t sizes;
  friend bool operator==(const WorkClass&, const WorkClass&) = default;
};

/// One Tunable's choice for one class of work.
struct Decision {
  explicit Decision(const detail::TunableState& tunable, const WorkClass& work);

  const detail::TunableState& tunable;
  disk_cache::Key key;
  std::atomic<std::int64_t> value;
};

/// While this thread tunes: the choices that its work has asked for, and the value to try for each.
thread_local std::vector<std::pair<Decision*, std::int64_t>>* on_trial = nullptr;

}  // namespace

struct detail::TunableState {
  TunableState(std::string name, std::vector<std::int64_t> candidates)
      : name(std::move(name)), candidates(std::move(candidates)) {}

  std::string name;
  std::vector<std::int64_t> candidates;
  AppendOnlyMap<WorkClass, Decision> choices;
};

namespace {

// A record is the winner in decimal. Its key holds all that would make it stale.
Decision::Decision(const detail::TunableState& tunable, const WorkClass& work)
    : tunable(tunable),
      key(disk_cache::key_of(formatted("tuning {} [{}] {} {} {} {} {} {}", tunable.name,
                                       joined(tunable.candidates), work.device.backend(),
                                       work.device.properties().name, work.device.properties().driver,
                                       embedded_digest(), work.dtype, work.sizes))),
      value(tunable.candidates[0]) {
  const std::optional<std::string> record = disk_cache::is_enabled() ? disk_cache::read(key) : std::nullopt;
  for (const std::int64_t candidate : tunable.candidates) {
    if (record == std::to_string(candidate)) value = candidate;
  }
  const std::string forced = formatted(",{},", environment("KERNELRY_CHOOSE"));
  for (const std::int64_t candidate : tunable.candidates) {
    if (forced.find(formatted(",{}={},", tunable.name, candidate)) != std::string::npos) value = candidate;
  }
}

/// The least of a few batches, each of a few milliseconds.
double time_work(Device device, const std::function<std::vector<Tensor>()>& work) {
  const auto batch = [&](int calls) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) work();
    device.synchronize();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count() /
           calls;
  };
  const int calls = std::clamp(static_cast<int>(3 / std::max(batch(1), 0.01)), 1, 100);
  return std::min({batch(calls), batch(calls), batch(calls)});
}

class Tuning {
public:
  Tuning(Device device, const std::function<std::vector<Tensor>()>& work, const TuneOptions& options)
      : device_(device), work_(work), options_(options) {
    if (on_trial) fail(ErrorCode::invalid_argument, "tune: this thread is already tuning");
    on_trial = &values_;
  }
  ~Tuning() { on_trial = nullptr; }
  Tuning(const Tuning&) = delete;
  Tuning& operator=(const Tuning&) = delete;

  std::vector<Trial> run() {
    const ExpectedResults expected(run_on_marked_memory(work_));
    device_.synchronize();
    // A candidate may bring further choices with it.
    for (std::size_t i = 0; i < values_.size(); ++i) choose(i, expected);
    for (const auto& [choice, value] : values_) {
      choice->value = value;
      if (disk_cache::is_enabled()) disk_cache::write(choice->key, std::to_string(value));
    }
    return trials_;
  }

private:
  void choose(std::size_t position, const ExpectedResults& expected) {
    const detail::TunableState& tunable = values_[position].first->tunable;
    std::size_t best = trials_.size();
    for (const std::int64_t candidate : tunable.candidates) {
      values_[position].second = candidate;
      Trial& trial = trials_.emplace_back(Trial{tunable.name, candidate});
      try {
        trial.problem = expected.difference(run_on_marked_memory(work_));
        if (trial.problem.empty()) trial.milliseconds = time_work(device_, work_);
      } catch (const Error& error) {
        if (error.code() == ErrorCode::device_lost) throw;
        trial.problem = error.what();
      }
      if (candidate == tunable.candidates[0] && !trial.problem.empty()) {
        fail(ErrorCode::invalid_argument, "tune: the work does not repeat itself: {}", trial.problem);
      }
      // A smaller gain may be noise.
      if (trial.problem.empty() && trial.milliseconds < 0.99 * trials_[best].milliseconds)
        best = trials_.size() - 1;
      if (options_.progress) options_.progress(trial);
    }
    trials_[best].won = true;
    values_[position].second = trials_[best].value;
  }

  Device device_;
  const std::function<std::vector<Tensor>()>& work_;
  const TuneOptions& options_;
  std::vector<std::pair<Decision*, std::int64_t>> values_;
  std::vector<Trial> trials_;
};

}  // namespace

Tunable::Tunable(const std::string& name, const std::vector<std::int64_t>& candidates) {
  if (candidates.empty()) fail(ErrorCode::invalid_argument, "the tunable '{}' has no candidates", name);
  static constinit AppendOnlyMap<std::string, detail::TunableState> tunables;
  const std::string key = formatted("{} {}", name, joined(candidates));
  state_ = &tunables.add(std::hash<std::string>()(key), key, name, candidates);
}

std::int64_t Tunable::pick(Device device, DType dtype, const Shape& sizes) const {
  WorkClass work{device, dtype, 0};
  for (const std::int64_t size : sizes)
    work.sizes = work.sizes << 8 | std::bit_width<std::uint64_t>(size) << 1 | (size % 8 == 0);
  const std::uint64_t hash = hash_combine(static_cast<std::uint64_t>(dtype), work.sizes);
  Decision* choice = state_->choices.find(hash, work);
  if (!choice) choice = &state_->choices.add(hash, work, *state_, work);
  if (!on_trial) return choice->value.load(std::memory_order_relaxed);
  for (const auto& [tried, value] : *on_trial) {
    if (tried == choice) return value;
  }
  return on_trial->emplace_back(choice, state_->candidates[0]).second;
}

std::vector<Trial> tune(Device device, const std::function<std::vector<Tensor>()>& work,
                        const TuneOptions& options) {
  return Tuning(device, work, options).run();
}

}  // namespace kernelry
