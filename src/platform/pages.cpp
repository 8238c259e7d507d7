#include "platform/pages.hpp"

#include <sys/mman.h>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/streaming.hpp>

#include "core/format.hpp"

namespace kernelry::cpu {

void* allocate_pages(std::size_t size, bool is_huge) {
  void* data = nullptr;
  if (posix_memalign(&data, is_huge ? huge_page : cache_line, size) != 0) {
    fail(ErrorCode::out_of_memory, "the system refused {} bytes", size);
  }
  // Only advice, which spares most page faults and TLB misses where it is taken.
  if (is_huge) madvise(data, size, MADV_HUGEPAGE);
  return data;
}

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
