#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

namespace kernelry {

/// Keeps what someone still holds, and the few others that were asked for last. Each value that is asked for
/// again after it has gone makes room for one more, so a program's working set comes to fit.
template <class Key, class Value, class Hash = std::hash<Key>>
class RecentlyUsed {
public:
  /// `make` gives a std::shared_ptr<Value>. It runs under a lock, so it must be quick.
  template <class Make>
  std::shared_ptr<Value> get(const Key& key, Make make) {
    // Declared first, so that values end outside the lock.
    Items dropped;
    const std::lock_guard lock(mutex_);
    if (const auto found = places_.find(key); found != places_.end()) {
      items_.splice(items_.begin(), items_, found->second);
      return items_.front().second;
    }
    std::shared_ptr<Value> value = items_.emplace_front(key, make()).second;
    places_[key] = items_.begin();
    if (gone_.erase(Hash()(key)) > 0) room_ = std::min(room_ + 1, most_room);
    if (items_.size() > room_ + held_) drop_oldest(dropped);
    return value;
  }

private:
  using Items = std::list<std::pair<Key, std::shared_ptr<Value>>>;

  static constexpr std::size_t most_room = 512;

  void drop_oldest(Items& dropped) {
    if (gone_.size() > 4 * most_room) gone_.clear();
    std::size_t unheld = 0;
    for (auto next = items_.begin(); next != items_.end();) {
      const auto item = next++;
      if (item->second.use_count() > 1 || ++unheld <= room_) continue;
      gone_.insert(Hash()(item->first));
      places_.erase(item->first);
      dropped.splice(dropped.end(), items_, item);
    }
    held_ = items_.size() - std::min(unheld, room_);
  }

  std::mutex mutex_;
  /// The newest first.
  Items items_;
  std::unordered_map<Key, typename Items::iterator, Hash> places_;
  std::unordered_set<std::size_t> gone_;
  std::size_t room_ = 32;
  /// As last counted.
  std::size_t held_ = 0;
};

}  // namespace kernelry
