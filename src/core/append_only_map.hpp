#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace kernelry {

constexpr std::uint64_t hash_combine(std::uint64_t seed, std::uint64_t value) {
  const std::uint64_t mixed = (seed ^ value) * 0x9e3779b97f4a7c15U;
  return mixed ^ mixed >> 32;
}

/// A hash map that takes no lock. Its items live until clear(), so a static one releases nothing at
/// exit. Keys are compared with `==`, and the caller hashes them.
template <class Key, class Value, std::size_t bucket_count = 16>
class AppendOnlyMap {
public:
  template <class Probe>
  Value* find(std::uint64_t hash, const Probe& key) const {
    return search(buckets_[hash % bucket_count].load(std::memory_order_acquire), hash, key);
  }

  /// The key's value: made from the arguments, unless another thread added it first.
  template <class... Arguments>
  Value& add(std::uint64_t hash, Key key, Arguments&&... arguments) {
    std::atomic<Node*>& head = buckets_[hash % bucket_count];
    auto* node = new Node{hash, std::move(key), Value{std::forward<Arguments>(arguments)...},
                          head.load(std::memory_order_acquire)};
    do {
      if (Value* existing = search(node->next, hash, node->key)) {
        delete node;
        return *existing;
      }
    } while (!head.compare_exchange_weak(node->next, node, std::memory_order_acq_rel));
    return node->value;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const std::atomic<Node*>& head : buckets_) {
      for (Node* node = head.load(std::memory_order_acquire); node; node = node->next) {
        visit(node->key, node->value);
      }
    }
  }

  /// No other thread may be using the map.
  void clear() {
    for (std::atomic<Node*>& head : buckets_) {
      for (Node* node = head.exchange(nullptr); node;) delete std::exchange(node, node->next);
    }
  }

private:
  struct Node {
    std::uint64_t hash;
    Key key;
    Value value;
    Node* next;
  };

  template <class Probe>
  static Value* search(Node* node, std::uint64_t hash, const Probe& key) {
    for (; node; node = node->next) {
      if (node->hash == hash && node->key == key) return &node->value;
    }
    return nullptr;
  }

  std::array<std::atomic<Node*>, bucket_count> buckets_{};
};

}  // namespace kernelry
