#include "platform/pages.hpp"

#include <cstdlib>

#include <kernelry/extend/cpu/streaming.hpp>

#include "core/format.hpp"
#include "platform/posix/system.hpp"

namespace kernelry::cpu {

void* allocate_pages(std::size_t size, bool is_huge) {
  void* data = nullptr;
  if (posix_memalign(&data, is_huge ? huge_page : cache_line, size) != 0) {
    fail(ErrorCode::out_of_memory, "the system refused {} bytes", size);
  }
  if (is_huge) platform::advise_huge_pages(data, size);
  return data;
}

void free_pages(void* data) { std::free(data); }

}  // namespace kernelry::cpu
