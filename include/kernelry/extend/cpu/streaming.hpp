// An ordinary store first reads its cache line from memory, which nearly halves the speed of writing a result
// that is too large to stay in the cache. A streamed store writes a whole line, and reads nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <kernelry/export.hpp>

namespace kernelry {

inline constexpr std::size_t cache_line = 64;

/// The second-level cache of one core, in bytes.
KERNELRY_API std::size_t core_cache_size();

/// Whether a result of this many bytes is best streamed, on this processor.
KERNELRY_API bool is_worth_streaming(std::size_t size);

/// As memcpy. Other threads may not see the bytes until this one calls finish_streaming.
KERNELRY_API void stream_bytes(void* to, const void* from, std::size_t size);
KERNELRY_API void finish_streaming();

/// Asks for a line that will soon be read, and need not exist. GCC drops a call of this that it has not
/// inlined.
[[gnu::always_inline]] inline void prefetch(const void* base, std::ptrdiff_t offset) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(base) + offset), 0, 2);
}

/// Joins a thread's consecutive writes into whole lines, and streams those.
class KERNELRY_API StreamWriter {
public:
  /// It stays out of the way unless the whole result, of this many bytes, is worth streaming.
  explicit StreamWriter(std::size_t result_size = 0) : streams_(is_worth_streaming(result_size)) {}
  StreamWriter(StreamWriter&&) = default;
  ~StreamWriter() { send_all(); }

  /// Where to write the items that belong at `to`, until the next call. They arrive by the writer's end.
  template <class Item>
  Item* stage(Item* to, std::size_t count) {
    return streams_
               ? reinterpret_cast<Item*>(stage_bytes(reinterpret_cast<std::byte*>(to), count * sizeof(Item)))
               : to;
  }

private:
  struct alignas(cache_line) Line {
    std::byte bytes[cache_line];
  };

  std::byte* stage_bytes(std::byte* to, std::size_t size);
  std::byte* staged() { return reinterpret_cast<std::byte*>(lines_.data()); }
  void send_all();

  bool streams_;
  std::vector<Line> lines_;
  /// The staged bytes from `begin_` to `end_` belong at `to_`.
  std::byte* to_ = nullptr;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace kernelry
