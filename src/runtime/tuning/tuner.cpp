#include <algorithm>
#include <chrono>

#include "core/format.hpp"
#include "runtime/tensor/unwritten.hpp"
#include "runtime/tuning/choices.hpp"
#include "runtime/tuning/results.hpp"

namespace kernelry {
namespace {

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
    if (detail::watchers().tuner) fail(ErrorCode::invalid_argument, "tune: this thread is already tuning");
    detail::watchers().tuner = &open_;
  }
  ~Tuning() { detail::watchers().tuner = nullptr; }
  Tuning(const Tuning&) = delete;
  Tuning& operator=(const Tuning&) = delete;

  std::vector<Trial> run() {
    const ExpectedResults expected(run_on_marked_memory(work_));
    device_.synchronize();
    // A candidate may bring further choices with it.
    for (std::size_t i = 0; i < open_.size(); ++i) choose(i, expected);
    for (const auto& [decision, candidates, winner] : open_) {
      decision->winner = winner;
      if (disk_cache::is_enabled()) disk_cache::write(decision->key, decision->tunable.labels[winner]);
    }
    return trials_;
  }

private:
  void choose(std::size_t position, const ExpectedResults& expected) {
    const detail::TunableState& tunable = open_[position].decision->tunable;
    const std::vector<int> candidates = open_[position].candidates;
    const std::size_t first = trials_.size();
    std::size_t best = first;
    for (const int candidate : candidates) {
      open_[position].tried = candidate;
      Trial& trial =
          trials_.emplace_back(Trial{.tunable = tunable.name,
                                     .value = tunable.values.empty() ? candidate : tunable.values[candidate],
                                     .label = tunable.labels[candidate]});
      try {
        trial.problem = expected.difference(run_on_marked_memory(work_));
        if (trial.problem.empty()) trial.milliseconds = time_work(device_, work_);
      } catch (const Error& error) {
        if (error.code() == ErrorCode::device_lost) throw;
        trial.problem = error.what();
      }
      if (candidate == candidates[0] && !trial.problem.empty()) {
        fail(ErrorCode::invalid_argument, "tune: the work does not repeat itself: {}", trial.problem);
      }
      // A smaller gain may be noise.
      if (trial.problem.empty() && trial.milliseconds < 0.99 * trials_[best].milliseconds)
        best = trials_.size() - 1;
      if (options_.progress) options_.progress(trial);
    }
    trials_[best].won = true;
    open_[position].tried = candidates[best - first];
  }

  Device device_;
  const std::function<std::vector<Tensor>()>& work_;
  const TuneOptions& options_;
  std::vector<detail::OpenDecision> open_;
  std::vector<Trial> trials_;
};

}  // namespace

std::vector<Trial> tune(Device device, const std::function<std::vector<Tensor>()>& work,
                        const TuneOptions& options) {
  return Tuning(device, work, options).run();
}

}  // namespace kernelry
