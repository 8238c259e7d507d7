// Which of the library's own files a source may include, found without the front end.
#pragma once

#include <span>
#include <vector>

#include <kernelry/source.hpp>

#include "core/embedded.hpp"
#include "runtime/cache/disk_cache.hpp"

namespace kernelry {

/// Each of the files that the source, its headers, its defines or another such file names. A name counts
/// wherever it stands, since a macro may carry it to an #include. One that matches nothing may be pieced
/// together by macros, so it counts as all of them.
std::vector<const EmbeddedFile*> reachable_files(const KernelSource& source,
                                                 std::span<const EmbeddedFile> files = embedded_files());

/// Of the compiler, its prelude and the reachable files: all of the library that decides the source's code.
disk_cache::Key library_digest(const KernelSource& source);

}  // namespace kernelry
