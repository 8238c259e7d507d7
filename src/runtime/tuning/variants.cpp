#include <algorithm>
#include <mutex>

#include "core/format.hpp"
#include "core/settings.hpp"
#include "runtime/graph/recording.hpp"
#include "runtime/trace/trace.hpp"
#include "runtime/tuning/choices.hpp"

namespace kernelry::detail {

struct ListedVariant {
  VariantList::Entry entry;
  /// As "matmul=sm90".
  std::string title;
  /// For each back end, the settings whose log has heard of it.
  std::array<std::atomic<unsigned>, 8> logged{};
};

/// A list as it stands between two additions.
struct ListVersion {
  std::vector<ListedVariant*> variants;
  TunableState* tunable;
  const ListVersion* earlier;
  /// Whether a device can have two variants for the tuner to compare.
  bool is_tunable = false;
};

namespace {

/// With this, `cpu` runs what a GPU would, for the debugger to check.
bool takes_cpu_variants(Device device) {
  static const bool prefers_kernels = environment_flag("KERNELRY_NO_CPU_FORMS");
  return device.is_cpu() && !prefers_kernels;
}

bool is_for_cpu(VariantKind kind) { return kind == VariantKind::cpu || kind == VariantKind::cpu_kernel; }

/// The choice for one call.
class Selection {
public:
  Selection(const ListVersion& list, const Workload& work, const void* arguments)
      : list_(list), work_(work), arguments_(arguments) {}

  void run() const {
    int chosen = choose();
    while (!run(*list_.variants[chosen])) chosen = usual(false);
    if (watchers().listener) watchers().tell(*list_.tunable, chosen, fitting(usual(true)));
  }

private:
  int count() const { return static_cast<int>(list_.variants.size()); }
  VariantKind kind(int position) const { return list_.variants[position]->entry.kind; }

  Fit fit(int position) const {
    const VariantList::Entry& entry = list_.variants[position]->entry;
    if (is_for_cpu(entry.kind) && !takes_cpu_variants(work_.device)) return Fit::no;
    if (entry.kind == VariantKind::cpu && !HostStep::can_take_code(work_.device)) return Fit::no;
    return entry.fit ? entry.fit(arguments_) : Fit::yes;
  }

  int usual(bool may_be_vendor) const {
    for (const Fit least : {Fit::yes, Fit::on_request}) {
      for (int i = 0; i < count(); ++i) {
        if ((may_be_vendor || kind(i) != VariantKind::vendor) && fit(i) >= least) return i;
      }
    }
    fail(ErrorCode::backend_not_supported, "{}: none of its variants ({}) takes this work on {}",
         list_.tunable->name, joined(list_.tunable->labels), work_.device);
  }

  std::vector<int> fitting(int first) const {
    std::vector<int> positions{first};
    for (int i = 0; i < count(); ++i) {
      if (i != first && fit(i) != Fit::no) positions.push_back(i);
    }
    return positions;
  }

  int tuned() const {
    Decision& decision = list_.tunable->decision_for(work_);
    if (!watchers().tuner) return decision.winner.load(std::memory_order_relaxed);
    std::vector<int> candidates = fitting(usual(true));
    // A kernel that is planned for a GPU would lose, and take long to compile.
    if (is_for_cpu(kind(candidates[0])))
      std::erase_if(candidates, [&](int i) { return !is_for_cpu(kind(i)); });
    return watchers().on_trial(decision, candidates);
  }

  int choose() const {
    const std::optional<int> forced = list_.tunable->forced();
    const int wanted = forced ? *forced : list_.is_tunable ? tuned() : Decision::none;
    return wanted != Decision::none && fit(wanted) != Fit::no ? wanted : usual(true);
  }

  /// False if a vendor's library declines.
  bool run(ListedVariant& variant) const {
    if (variant.entry.kind == VariantKind::cpu && HostStep::defers_code(work_.device)) return true;
    try {
      const InVariant naming(variant.title, is_for_cpu(variant.entry.kind));
      variant.entry.run(arguments_);
    } catch (const Error& error) {
      if (variant.entry.kind == VariantKind::vendor && error.code() == ErrorCode::backend_not_supported)
        return false;
      throw;
    }
    std::atomic<unsigned>& logged = variant.logged.at(static_cast<std::size_t>(work_.device.backend()));
    if (const unsigned now = settings_version();
        logged.load(std::memory_order_relaxed) != now && logged.exchange(now) != now)
      log_message(formatted("{} ran on {}", variant.title, work_.device));
    return true;
  }

  const ListVersion& list_;
  const Workload& work_;
  const void* arguments_;
};

}  // namespace

struct VariantList::State {
  std::atomic<const ListVersion*> version;
  std::mutex adding;
};

VariantList::VariantList(const std::string& name)
    : state_(new State{new ListVersion{{}, &TunableState::of(name, {}), nullptr}}) {}

void VariantList::add(Entry entry) const {
  const std::lock_guard lock(state_->adding);
  const ListVersion& old = *state_->version;
  const std::string& name = old.tunable->name;
  if (entry.name.empty() || entry.name.find_first_of(",=") != std::string::npos ||
      std::ranges::count(old.tunable->labels, entry.name) > 0)
    fail(ErrorCode::invalid_argument, "{}: '{}' cannot name a new variant beside {}", name, entry.name,
         joined(old.tunable->labels));

  std::vector<ListedVariant*> variants = old.variants;
  const auto kind_of = [](const ListedVariant* variant) { return variant->entry.kind; };
  const auto place = std::ranges::upper_bound(variants, entry.kind, {}, kind_of);
  std::string title = formatted("{}={}", name, entry.name);
  variants.insert(place, new ListedVariant{std::move(entry), std::move(title)});
  std::vector<std::string> labels;
  labels.reserve(variants.size());
  for (const ListedVariant* variant : variants) labels.push_back(variant->entry.name);
  const auto on_cpu = std::ranges::count_if(variants, is_for_cpu, kind_of);
  state_->version = new ListVersion{variants, &TunableState::of(name, labels), &old,
                                    on_cpu > 1 || std::ssize(variants) - on_cpu > 1};
}

void VariantList::run(const Workload& work, const void* arguments) const {
  Selection(*state_->version.load(std::memory_order_acquire), work, arguments).run();
}

}  // namespace kernelry::detail
