#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

namespace kernelry {

/// A library that stays loaded until the process ends: drivers leave threads and exit handlers behind.
class SharedLibrary {
public:
  /// When a missing function shows: at its first call, or as the library is loaded, which on Windows it
  /// always does.
  enum class Binding { lazy, now };

  /// Loads the first of the names or paths that loads; versioned names belong first, since only development
  /// packages have the others. Throws backend_not_available.
  explicit SharedLibrary(const std::vector<std::string>& candidates, Binding binding = Binding::lazy);

  /// The first of the files that the process already holds, from whatever folder.
  static std::optional<SharedLibrary> loaded(const std::vector<std::string>& files);

  /// Whether this code is in Kernelry's shared library, and not linked into another file.
  static bool is_kernelry_shared();

  /// Null if the library lacks it.
  void* find(const char* symbol) const;

  /// Throws backend_not_available if the library lacks it.
  template <class Function>
  void bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(require(symbol));
  }

  /// The file that was loaded.
  std::string path() const;

  friend auto operator<=>(const SharedLibrary&,
                          const SharedLibrary&) = default;  // NOLINT(modernize-use-nullptr)

private:
  void* require(const char* symbol) const;

  void* handle_ = nullptr;
};

}  // namespace kernelry
