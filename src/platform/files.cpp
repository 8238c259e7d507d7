#include "platform/files.hpp"

#include <cerrno>
#include <system_error>

#include "core/format.hpp"

namespace kernelry::io {

void fail_on(const std::string& path) {
  fail(ErrorCode::bad_file, "{}: {}", path, std::generic_category().message(errno));
}

}  // namespace kernelry::io
