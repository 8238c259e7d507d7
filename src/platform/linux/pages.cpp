#include "platform/pages.hpp"

#include <sys/mman.h>

#include <cstdlib>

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

void free_pages(void* data) { std::free(data); }

}  // namespace kernelry::cpu
