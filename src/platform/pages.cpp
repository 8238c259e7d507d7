#include "platform/pages.hpp"

#include <kernelry/extend/arithmetic.hpp>

namespace kernelry::cpu {

void* CachedRoom::reserve(std::size_t size) {
  if (size > size_) {
    const bool is_huge = size >= huge_page / 8;
    if (is_huge) size = round_up(size, huge_page);
    data_.reset(allocate_pages(size, is_huge));
    size_ = size;
  }
  return data_.get();
}

}  // namespace kernelry::cpu
