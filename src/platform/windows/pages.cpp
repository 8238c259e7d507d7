#include "platform/pages.hpp"

#include <malloc.h>

#include <kernelry/extend/cpu/streaming.hpp>

#include "core/format.hpp"

namespace kernelry::cpu {

// Huge pages need a privilege that users lack.
void* allocate_pages(std::size_t size, bool) {
  void* data = _aligned_malloc(size, cache_line);
  if (!data) fail(ErrorCode::out_of_memory, "the system refused {} bytes", size);
  return data;
}

void free_pages(void* data) { _aligned_free(data); }

}  // namespace kernelry::cpu
