// What Tunables and Variants share: named candidates, and who picks among them.
#pragma once

#include <optional>
#include <span>

#include <kernelry/extend/variants.hpp>

#include "core/append_only_map.hpp"
#include "runtime/cache/disk_cache.hpp"

namespace kernelry::detail {

/// The stored winner for one class of work.
struct Decision {
  static constexpr int none = -1;

  const TunableState& tunable;
  disk_cache::Key key;
  std::atomic<int> winner;
};

struct TunableState {
  /// There is one for each name and list of labels, until the process ends. Variants have no values.
  static TunableState& of(const std::string& name, const std::vector<std::string>& labels,
                          const std::vector<std::int64_t>& values = {});

  /// The candidate that a Choose or KERNELRY_CHOOSE names.
  std::optional<int> forced() const;
  Decision& decision_for(const Workload& work);

  struct WorkClass {
    Device device;
    DType dtype;
    /// A byte for each size.
    std::uint64_t sizes;
    friend bool operator==(const WorkClass&, const WorkClass&) = default;
  };

  std::string name;
  std::vector<std::string> labels;
  std::vector<std::int64_t> values;
  AppendOnlyMap<WorkClass, Decision> decisions;
};

/// A choice that the work asked for while it was tuned. The first candidate is the default.
struct OpenDecision {
  Decision* decision;
  std::vector<int> candidates;
  int tried;
};

/// Who watches this thread's choices.
struct Watchers {
  std::vector<OpenDecision>* tuner = nullptr;
  std::vector<Choice>* listener = nullptr;

  /// The candidate that the tuner wants to try.
  int on_trial(Decision& decision, const std::vector<int>& candidates) const;
  void tell(const TunableState& tunable, int chosen, const std::vector<int>& candidates) const;
};

Watchers& watchers();

/// What this thread's Choose objects force, as one more would take it.
std::string forced_choices();

}  // namespace kernelry::detail
