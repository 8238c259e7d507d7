// Shared libraries that add their operators and kernels to this process.
#pragma once

#include <cstdint>
#include <filesystem>

#include <kernelry/export.hpp>

namespace kernelry {

/// It changes whenever a plugin must be built again.
inline constexpr std::uint32_t plugin_abi_version = 2;

/// Runs the plugin's registrations, and keeps it until the process ends. Loading it again does nothing.
///
/// A file that is missing, is no plugin, is of another ABI version or holds the static library is bad_file,
/// and none of its code has run. A name that is already taken keeps its meaning and is invalid_argument; the
/// plugin's other registrations stand.
KERNELRY_API void load_plugin(const std::filesystem::path& path);

namespace detail {

/// Where an installation has its CMake package, judging by the shared library. Empty if that is not known.
KERNELRY_API std::filesystem::path cmake_dir();

/// An ELF note, which can be read without loading the file. A DLL or a dylib has the same bytes in a section.
struct AbiNote {
  enum Kind : std::uint32_t { plugin = 1, library = 2 };

  constexpr explicit AbiNote(Kind kind) : kind(kind) {}

  std::uint32_t name_size = sizeof "Kernelry";
  std::uint32_t version_size = sizeof version;
  Kind kind;
  char name[12] = "Kernelry";
  std::uint32_t version = plugin_abi_version;
};

}  // namespace detail
}  // namespace kernelry

#ifdef _WIN32
#define KERNELRY_NOTE_SECTION ".krnote"
#elif defined(__APPLE__)
#define KERNELRY_NOTE_SECTION "__TEXT,__krnote"
#else
#define KERNELRY_NOTE_SECTION ".note.kernelry"
#endif

#ifdef _MSC_VER
#pragma section(".krnote", read)
// Its linker would drop a note that is not exported.
#define KERNELRY_ABI_NOTE(kind)                                                                        \
  extern "C" __declspec(dllexport) __declspec(allocate(".krnote")) constexpr kernelry::detail::AbiNote \
      kernelry_##kind##_note(kernelry::detail::AbiNote::kind)
#else
#define KERNELRY_ABI_NOTE(kind)                                  \
  [[gnu::used, gnu::section(KERNELRY_NOTE_SECTION),              \
    gnu::aligned(4)]] static constexpr kernelry::detail::AbiNote \
      kernelry_##kind##_note(kernelry::detail::AbiNote::kind)
#endif

/// Write `KERNELRY_PLUGIN;` in one file of a plugin. CMake's kernelry_add_plugin does so for you.
#define KERNELRY_PLUGIN KERNELRY_ABI_NOTE(plugin)
