#include "platform/shared_library.hpp"

#include "core/format.hpp"

namespace kernelry {

void* SharedLibrary::require(const char* symbol) const {
  void* address = find(symbol);
  if (!address) fail(ErrorCode::backend_not_available, "{} is too old: it has no {}", path(), symbol);
  return address;
}

}  // namespace kernelry
