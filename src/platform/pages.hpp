#pragma once

#include <cstddef>
#include <memory>

namespace kernelry::cpu {

inline constexpr std::size_t huge_page = std::size_t{2} << 20;

/// Memory for free_pages, at the start of a cache line or of a huge page. Fails with out_of_memory.
void* allocate_pages(std::size_t size, bool is_huge);
void free_pages(void* data);

/// Room that only grows, for what must stay in a core's cache: a huge page spreads evenly over its sets.
class CachedRoom {
public:
  void* reserve(std::size_t size);

private:
  std::unique_ptr<void, decltype(&free_pages)> data_{nullptr, &free_pages};
  std::size_t size_ = 0;
};

}  // namespace kernelry::cpu
