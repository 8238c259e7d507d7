#pragma once

#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <string_view>

namespace kernelry::platform {

/// A C string for each thread. Unlike a thread_local std::string, it still works in exit handlers and in the
/// finalizers of a thread that is ending. Make it a static object.
class ThreadText {
public:
  ThreadText() noexcept : has_key_(pthread_key_create(&key_, std::free) == 0) {}

  /// Null if there is none.
  char* get() const noexcept { return has_key_ ? static_cast<char*>(pthread_getspecific(key_)) : nullptr; }

  /// Joins the parts. Where memory has run out, the text becomes null.
  const char* set(std::initializer_list<std::string_view> parts) noexcept {
    if (!has_key_) return nullptr;
    std::size_t size = 1;
    for (const std::string_view part : parts) size += part.size();
    char* text = static_cast<char*>(std::calloc(size, 1));
    if (char* end = text) {
      for (const std::string_view part : parts) end = std::copy(part.begin(), part.end(), end);
    }
    char* old = get();
    const bool is_stored = pthread_setspecific(key_, text) == 0;
    std::free(is_stored ? old : text);
    return is_stored ? text : nullptr;
  }

private:
  pthread_key_t key_{};
  bool has_key_;
};

}  // namespace kernelry::platform
