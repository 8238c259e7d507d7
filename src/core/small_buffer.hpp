#pragma once

#include <array>
#include <cstddef>
#include <memory>

namespace kernelry {

/// Uninitialized scratch items, which take heap memory only if there are many.
template <class T, std::size_t inline_count>
class SmallBuffer {
public:
  explicit SmallBuffer(std::size_t size) : size_(size) {
    if (size > inline_count) heap_.reset(new T[size]);
  }

  std::size_t size() const { return size_; }
  T* data() { return heap_ ? heap_.get() : inline_.data(); }
  const T* data() const { return heap_ ? heap_.get() : inline_.data(); }
  T& operator[](std::size_t i) { return data()[i]; }

private:
  alignas(std::max_align_t) std::array<T, inline_count> inline_;
  std::unique_ptr<T[]> heap_;
  std::size_t size_;
};

}  // namespace kernelry
