#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <string>
#include <system_error>

#include "core/format.hpp"

namespace kernelry {

/// Throws bad_file, with what errno says.
[[noreturn]] inline void fail_on(const std::string& path) {
  fail(ErrorCode::bad_file, "{}: {}", path, std::generic_category().message(errno));
}

/// An open file.
class Descriptor {
public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int number() const { return number_; }

  /// Calls ::read or ::write until all the bytes have moved.
  template <class Call, class Byte>
  bool move_all(Call call, Byte* data, std::size_t size) const {
    while (size > 0) {
      const ssize_t moved = call(number_, data, size);
      if (moved < 0 && errno == EINTR) continue;
      if (moved <= 0) return false;
      data += moved;
      size -= moved;
    }
    return true;
  }

private:
  int number_;
};

}  // namespace kernelry
