#pragma once

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <string_view>

#include "platform/thread_slot.hpp"

namespace kernelry::platform {

/// A C string for each thread. Unlike a thread_local std::string, it still works in exit handlers and in the
/// finalizers of a thread that is ending. Make it a static object.
class ThreadText {
public:
  /// Null if there is none.
  char* get() const noexcept { return static_cast<char*>(slot_.get()); }

  /// Joins the parts. Where memory has run out, the text becomes null.
  const char* set(std::initializer_list<std::string_view> parts) noexcept {
    std::size_t size = 1;
    for (const std::string_view part : parts) size += part.size();
    char* text = static_cast<char*>(std::calloc(size, 1));
    if (char* end = text) {
      for (const std::string_view part : parts) end = std::copy(part.begin(), part.end(), end);
    }
    char* old = get();
    const bool is_stored = slot_.set(text);
    std::free(is_stored ? old : text);
    return is_stored ? text : nullptr;
  }

private:
  ThreadSlot slot_{std::free};
};

}  // namespace kernelry::platform
