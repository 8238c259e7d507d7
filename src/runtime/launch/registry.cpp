#include <algorithm>
#include <mutex>
#include <set>

#include "core/format.hpp"
#include "core/registration_faults.hpp"
#include "core/settings.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "runtime/launch/kernel_template.hpp"
#include "runtime/trace/counters.hpp"

namespace kernelry {
namespace {

using detail::DeviceState;
using detail::KernelState;

struct Forms {
  std::vector<KernelSource> sources;
  HostForm function;
  /// Of a registration at start-up.
  std::optional<Error> fault;

  bool empty() const { return sources.empty() && !function && !fault; }

  const KernelSource* in(Language language) const {
    const auto found = std::find_if(sources.begin(), sources.end(),
                                    [&](const KernelSource& source) { return source.language == language; });
    return found == sources.end() ? nullptr : &*found;
  }

  void add(const KernelId& id, KernelSource source) {
    const KernelSource* existing = in(source.language);
    if (existing && *existing != source) {
      fail(ErrorCode::invalid_argument, "{} is already registered with another {} source", id,
           source.language);
    }
    if (!existing) sources.push_back(std::move(source));
  }
};

struct Request {
  Device device;
  const KernelOptions& options;
};

struct Choice {
  Device device;
  KernelOptions options;
  bool operator==(const Choice&) const = default;
  bool operator==(const Request& request) const {
    return device == request.device && options == request.options;
  }
};

/// What users have registered for an id, and the kernels chosen from it. A registration makes a new version,
/// and the old one stays for threads that are reading it.
struct Version {
  Forms forms;
  const Version* older = nullptr;
  mutable AppendOnlyMap<Choice, Kernel, 4> kernels;
  mutable std::atomic<std::int64_t> choices_made = 0;
};

struct Entry {
  Version empty;
  std::atomic<const Version*> version = &empty;
};

constinit AppendOnlyMap<KernelId, Entry, 512> entries;

/// Not a global, since on Windows a mutex has a constructor, which a registration may come before.
std::mutex& registering() {
  static std::mutex& mutex = *new std::mutex;
  return mutex;
}

std::uint64_t hash_text(std::uint64_t seed, std::string_view text) {
  return hash_combine(seed, std::hash<std::string_view>()(text));
}

std::uint64_t hash_of(const KernelId& id) {
  return hash_text(hash_text(hash_text(static_cast<std::uint64_t>(id.dtype), id.module), id.operation),
                   id.variant);
}

std::uint64_t hash_of(const KernelOptions& options) {
  std::uint64_t hash = options.workgroup_size ? options.workgroup_size->x : 0;
  for (const auto& define : options.defines) hash = hash_text(hash, define.second);
  return hash;
}

/// Built-in kernels are read from their own list when they are asked for, so they cost start-up nothing.
Forms with_builtins(const KernelId& id, Forms forms) {
  for (const auto* builtin = KernelTemplate::State::first(); builtin; builtin = builtin->next()) {
    const KernelTemplate::Description& it = builtin->description;
    if (it.operation == id.operation && it.module == id.module && it.variant == id.variant &&
        std::find(it.dtypes.begin(), it.dtypes.end(), id.dtype) != it.dtypes.end()) {
      forms.add(id, builtin->source());
    }
  }
  return forms;
}

Forms forms_of(const KernelId& id) {
  const Entry* entry = entries.find(hash_of(id), id);
  return with_builtins(id, entry ? entry->version.load()->forms : Forms());
}

template <class Change>
void amend(const KernelId& id, Change change) {
  if (id.module.empty() || id.operation.empty()) {
    fail(ErrorCode::invalid_argument, "'{}' needs both a module and an operation", id);
  }
  const std::lock_guard lock(registering());
  Forms forms = forms_of(id);
  change(forms);
  Entry* entry = entries.find(hash_of(id), id);
  if (!entry) entry = &entries.add(hash_of(id), id);
  entry->version = new Version{std::move(forms), entry->version};
}

template <class Form>
void register_or_keep_fault(const KernelId& id, Form form) {
  try {
    register_kernel(id, std::move(form));
  } catch (const Error& error) {
    if (RegistrationFaults::report(error)) return;
    log_message(error.what());
    const std::lock_guard lock(registering());
    Entry& entry = entries.add(hash_of(id), id);
    entry.version = new Version{{.fault = error}, entry.version};
  }
}

[[noreturn]] void fail_not_found(const KernelId& id) {
  std::vector<KernelId> relatives = list_kernels();
  std::erase_if(relatives,
                [&](const KernelId& it) { return it.module != id.module || it.operation != id.operation; });
  fail(ErrorCode::kernel_not_found, "no kernel is registered as {}{}", id,
       relatives.empty() ? "" : "; there are " + joined(relatives));
}

std::vector<const KernelSource*> candidates(const Forms& forms, Device device) {
  std::vector<const KernelSource*> found;
  for (const Language language : DeviceState::of(device).driver().limits.languages) {
    found.push_back(forms.in(language));
  }
  found.push_back(forms.in(Language::portable));
  std::erase(found, nullptr);
  return found;
}

KernelSource changed(KernelSource source, const KernelOptions& options) {
  for (const auto& [name, value] : options.defines) source.defines[name] = value;
  source.workgroup_size = options.workgroup_size.value_or(source.workgroup_size);
  return source;
}

Kernel choose(const KernelId& id, const Forms& forms, Device device, const KernelOptions& options) {
  if (forms.fault) throw Error(*forms.fault);
  if (forms.function && device.is_cpu()) {
    const KernelSource* model = forms.in(Language::portable);
    if (!model && !forms.sources.empty()) model = &forms.sources.front();
    return KernelState::make(to_string(id), forms.function,
                             changed(model ? *model : KernelSource{.workgroup_size = {}}, options), id.dtype);
  }
  const std::vector<const KernelSource*> sources = candidates(forms, device);
  for (const KernelSource* candidate : sources) {
    const KernelSource source = changed(*candidate, options);
    try {
      return KernelState::make(to_string(id), source, device, id.dtype);
    } catch (const Error& error) {
      const bool is_binary = source.language == Language::ptx || source.language == Language::spirv;
      const bool is_unfit = error.code() == ErrorCode::backend_not_supported ||
                            (is_binary && error.code() == ErrorCode::compile_failed);
      if (!is_unfit || candidate == sources.back()) throw;
      log_message(formatted("a {} source is passed over: {}", source.language, error.what()));
    }
  }
  std::vector<std::string_view> kinds;
  for (const KernelSource& source : forms.sources) kinds.push_back(to_string(source.language));
  if (forms.function) kinds.emplace_back("a function for cpu");
  fail(ErrorCode::backend_not_supported, "{} has no source that {} runs, only {}", id, device, joined(kinds));
}

}  // namespace

std::string to_string(const KernelId& id) {
  return formatted("{}_{}_{}{}{}", id.module, id.operation, id.dtype, id.variant.empty() ? "" : "__",
                   id.variant);
}

void register_kernel(const KernelId& id, KernelSource source) {
  try {
    detail::validate(source);
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", id, error.what());
  }
  amend(id, [&](Forms& forms) { forms.add(id, std::move(source)); });
}

void detail::register_function(const KernelId& id, HostForm function, bool keeps_fault) {
  if (keeps_fault) return register_or_keep_fault(id, std::move(function));
  if (!function) fail(ErrorCode::invalid_argument, "{}: the function is empty", id);
  amend(id, [&](Forms& forms) {
    if (forms.function) fail(ErrorCode::invalid_argument, "{} is already registered with a function", id);
    forms.function = std::move(function);
  });
}

Registration::Registration(const KernelId& id, KernelSource source) {
  register_or_keep_fault(id, std::move(source));
}

bool has_kernel(const KernelId& id) { return !forms_of(id).empty(); }

bool has_kernel(const KernelId& id, Device device) {
  const Forms forms = forms_of(id);
  return (forms.function && device.is_cpu()) || !candidates(forms, device).empty();
}

std::vector<KernelId> list_kernels() {
  std::set<KernelId> ids;
  entries.for_each([&](const KernelId& id, const Entry& entry) {
    if (!entry.version.load()->forms.empty()) ids.insert(id);
  });
  for (const auto* builtin = KernelTemplate::State::first(); builtin; builtin = builtin->next()) {
    for (const DType dtype : builtin->description.dtypes) ids.insert(builtin->id(dtype));
  }
  return {ids.begin(), ids.end()};
}

KernelId find_kernel(std::string_view name) {
  std::vector<KernelId> ids = list_kernels();
  std::erase_if(ids, [&](const KernelId& id) { return to_string(id) != name; });
  if (ids.empty()) fail(ErrorCode::kernel_not_found, "no kernel is registered as {}", name);
  if (ids.size() > 1) {
    fail(ErrorCode::invalid_argument, "{} names kernels of both '{}' and '{}'", name, ids[0].module,
         ids[1].module);
  }
  return ids.front();
}

std::vector<KernelSource> kernel_sources(const KernelId& id) {
  Forms forms = forms_of(id);
  if (forms.empty()) fail_not_found(id);
  if (forms.fault) throw Error(*forms.fault);
  return std::move(forms.sources);
}

Kernel get_kernel(const KernelId& id, Device device, const KernelOptions& options) {
  const std::uint64_t id_hash = hash_of(id);
  const Entry* entry = entries.find(id_hash, id);
  if (!entry) {
    if (!has_kernel(id)) fail_not_found(id);
    entry = &entries.add(id_hash, id);
  }
  const Version& version = *entry->version.load();
  const std::uint64_t hash = hash_of(options);
  if (const Kernel* known = version.kernels.find(hash, Request{device, options})) {
    ++counters.memory_hits;
    return *known;
  }
  Kernel kernel = choose(id, with_builtins(id, version.forms), device, options);
  // A program may make defines without end. The later ones are left to the program cache, which lets them go.
  constexpr std::int64_t most_kept = 64;
  if (!options.defines.empty() && ++version.choices_made > most_kept) return kernel;
  return version.kernels.add(hash, {device, options}, std::move(kernel));
}

}  // namespace kernelry
