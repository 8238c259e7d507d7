#pragma once

#include <fcntl.h>
#include <io.h>

#include "platform/files.hpp"
#include "platform/windows/system.hpp"

namespace kernelry::io {

inline constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/// A stream that owns the handle. Null on a fault, which errno names.
inline FileHandle stream_of(platform::Handle handle, const char* mode) {
  const int descriptor =
      _open_osfhandle(reinterpret_cast<std::intptr_t>(handle.get()), _O_BINARY | _O_NOINHERIT);
  if (descriptor < 0) return nullptr;
  handle.release();
  FileHandle stream(_fdopen(descriptor, mode));
  if (!stream) _close(descriptor);
  return stream;
}

inline HANDLE handle_of(const FileHandle& stream) {
  return reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream.get())));
}

}  // namespace kernelry::io
