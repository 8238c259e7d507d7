#include <map>
#include <mutex>

#include <kernelry/plugin.hpp>

#include "core/format.hpp"
#include "core/registration_faults.hpp"
#include "platform/library_notes.hpp"
#include "platform/shared_library.hpp"
#include "platform/utf8_path.hpp"

// It follows the static library into whatever links that.
KERNELRY_ABI_NOTE(library);

namespace kernelry {
namespace {

void check_plugin_file(const std::filesystem::path& path) {
  const auto notes = platform::library_notes(path, kernelry_library_note.name);
  if (!notes.contains(detail::AbiNote::plugin)) {
    fail(ErrorCode::bad_file, "{} is not a Kernelry plugin: build it with kernelry_add_plugin", path);
  }
  for (const auto& [kind, version] : notes) {
    if (version == plugin_abi_version) continue;
    fail(ErrorCode::bad_file, "{} is a plugin of ABI version {}, and this Kernelry's is {}: build it again",
         path, version, plugin_abi_version);
  }
  if (notes.contains(detail::AbiNote::library)) {
    fail(ErrorCode::bad_file,
         "{} links the static library, so it has a registry of its own: link Kernelry::shared", path);
  }
}

SharedLibrary open_plugin(const std::filesystem::path& path) {
  try {
    // The loader would search its own folders for a bare name.
    return SharedLibrary({platform::utf8_text(absolute(path))}, SharedLibrary::Binding::now);
  } catch (const Error& error) {
    fail(ErrorCode::bad_file, "{} cannot be loaded: {}", path, error.what());
  }
}

}  // namespace

void load_plugin(const std::filesystem::path& path) {
  check_plugin_file(path);
  if (!SharedLibrary::is_kernelry_shared()) {
    fail(ErrorCode::invalid_argument,
         "{} cannot join this program, which links the static library: link Kernelry::shared", path);
  }
  // A plugin may load another as it starts.
  static auto& loading = *new std::recursive_mutex;
  static auto& faults_of = *new std::map<SharedLibrary, std::string>;
  const std::lock_guard lock(loading);
  RegistrationFaults faults;
  const SharedLibrary plugin = open_plugin(path);
  const std::string& found = faults_of.try_emplace(plugin, joined(faults.messages(), "; ")).first->second;
  if (!found.empty()) fail(ErrorCode::invalid_argument, "{}: {}", path, found);
}

}  // namespace kernelry
