#include "runtime/tuning/choices.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

#include "core/embedded.hpp"
#include "core/format.hpp"
#include "core/settings.hpp"

namespace kernelry {
namespace {

using detail::Decision;
using detail::TunableState;

/// Names and labels. A later one overrides an earlier.
using Forced = std::vector<std::pair<std::string, std::string>>;

constinit AppendOnlyMap<std::string, TunableState> tunables;
/// Null unless a Choose lives.
thread_local Forced* forced_here = nullptr;

std::string trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(' ') + 1));
}

void check_exists(std::string_view source, const std::string& name, const std::string& label) {
  std::set<std::string> names;
  std::set<std::string> labels;
  tunables.for_each([&](const std::string&, const TunableState& tunable) {
    names.insert(tunable.name);
    if (tunable.name == name) labels.insert(tunable.labels.begin(), tunable.labels.end());
  });
  if (labels.empty())
    fail(ErrorCode::invalid_argument, "{}: no choice is named '{}': there are {}", source, name,
         joined(names));
  if (!labels.contains(label))
    fail(ErrorCode::invalid_argument, "{}: '{}' has no '{}': it has {}", source, name, label, joined(labels));
}

Forced parse_choices(std::string_view source, std::string_view text) {
  Forced choices;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find(',', start), text.size());
    const std::string item = trimmed(text.substr(start, end - start));
    if (item.empty()) continue;
    const std::size_t equals = item.rfind('=');
    if (equals == std::string::npos)
      fail(ErrorCode::invalid_argument, "{}: '{}' must be NAME=VALUE", source, item);
    const auto& [name, label] =
        choices.emplace_back(trimmed(item.substr(0, equals)), trimmed(item.substr(equals + 1)));
    check_exists(source, name, label);
  }
  return choices;
}

}  // namespace

TunableState& TunableState::of(const std::string& name, const std::vector<std::string>& labels,
                               const std::vector<std::int64_t>& values) {
  const std::string key = formatted("{} [{}]", name, joined(labels));
  return tunables.add(std::hash<std::string>()(key), key, name, labels, values);
}

std::optional<int> TunableState::forced() const {
  // If this throws, it is tried again at the next choice, by when the name may exist.
  static const Forced& everywhere =
      *new Forced(parse_choices("KERNELRY_CHOOSE", environment("KERNELRY_CHOOSE")));
  if (forced_here == nullptr && everywhere.empty()) return {};
  for (const Forced* choices : {static_cast<const Forced*>(forced_here), &everywhere}) {
    for (std::size_t i = choices != nullptr ? choices->size() : 0; i-- > 0;) {
      if ((*choices)[i].first != name) continue;
      const auto found = std::ranges::find(labels, (*choices)[i].second);
      if (found != labels.end()) return static_cast<int>(found - labels.begin());
    }
  }
  return {};
}

// A record is the winner's label. Its key holds all that would make it stale.
Decision& TunableState::decision_for(const Workload& work) {
  WorkClass kind{work.device, work.dtype, 0};
  for (const std::int64_t size : work.sizes)
    kind.sizes = kind.sizes << 8 | std::bit_width<std::uint64_t>(size) << 1 | (size % 8 == 0);
  const std::uint64_t hash = hash_combine(static_cast<std::uint64_t>(work.dtype), kind.sizes);
  if (Decision* known = decisions.find(hash, kind)) return *known;

  const DeviceProperties& properties = work.device.properties();
  const disk_cache::Key key = disk_cache::key_of(
      formatted("tuning {} [{}] {} {} {} {} {} {}", name, joined(labels), work.device.backend(),
                properties.name, properties.driver, embedded_digest(), work.dtype, kind.sizes));
  const std::optional<std::string> record = disk_cache::is_enabled() ? disk_cache::read(key) : std::nullopt;
  const auto found = std::find(labels.begin(), labels.end(), record);
  return decisions.add(hash, kind, *this, key,
                       found == labels.end() ? Decision::none : static_cast<int>(found - labels.begin()));
}

detail::Watchers& detail::watchers() {
  thread_local constinit Watchers mine;
  return mine;
}

std::string detail::forced_choices() {
  if (forced_here == nullptr) return "";
  return joined(*forced_here, ",", [](const auto& choice) { return choice.first + "=" + choice.second; });
}

int detail::Watchers::on_trial(Decision& decision, const std::vector<int>& candidates) const {
  const auto open = std::ranges::find(*tuner, &decision, &OpenDecision::decision);
  if (open != tuner->end()) return open->tried;
  if (candidates.size() > 1 || !decision.tunable.values.empty())
    tuner->push_back({&decision, candidates, candidates[0]});
  return candidates[0];
}

void detail::Watchers::tell(const TunableState& tunable, int chosen,
                            const std::vector<int>& candidates) const {
  Choice& choice =
      listener->emplace_back(Choice{tunable.name, tunable.labels[chosen], {}, tunable.values.empty()});
  for (const int candidate : candidates) choice.candidates.push_back(tunable.labels[candidate]);
}

Tunable::Tunable(const std::string& name, const std::vector<std::int64_t>& candidates) {
  if (candidates.empty()) fail(ErrorCode::invalid_argument, "the tunable '{}' has no candidates", name);
  std::vector<std::string> labels;
  labels.reserve(candidates.size());
  for (const std::int64_t candidate : candidates) labels.push_back(std::to_string(candidate));
  state_ = &TunableState::of(name, labels, candidates);
}

std::int64_t Tunable::pick(Device device, DType dtype, const Shape& sizes) const {
  const auto all = [&] {
    std::vector<int> positions(state_->values.size());
    std::iota(positions.begin(), positions.end(), 0);
    return positions;
  };
  const detail::Watchers& watchers = detail::watchers();
  std::optional<int> chosen = state_->forced();
  if (!chosen) {
    Decision& decision = state_->decision_for({device, dtype, sizes});
    chosen = watchers.tuner ? watchers.on_trial(decision, all())
                            : std::max(decision.winner.load(std::memory_order_relaxed), 0);
  }
  if (watchers.listener) watchers.tell(*state_, *chosen, all());
  return state_->values[*chosen];
}

Choose::Choose(std::string_view choices) : outer_count_(forced_here != nullptr ? forced_here->size() : 0) {
  const Forced added = parse_choices("choose", choices);
  if (forced_here == nullptr) forced_here = new Forced;
  forced_here->insert(forced_here->end(), added.begin(), added.end());
}

Choose::~Choose() {
  if (forced_here != nullptr && outer_count_ < forced_here->size()) forced_here->resize(outer_count_);
  if (outer_count_ == 0) delete std::exchange(forced_here, nullptr);
}

std::vector<Choice> choices_of(const std::function<void()>& work) {
  std::vector<Choice> choices;
  struct Listening {
    ~Listening() { detail::watchers().listener = outer; }
    std::vector<Choice>* outer;
  } const listening{std::exchange(detail::watchers().listener, &choices)};
  work();
  return choices;
}

}  // namespace kernelry
