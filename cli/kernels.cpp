// check, emit and precompile.
#include <algorithm>
#include <atomic>
#include <fstream>
#include <future>
#include <iostream>
#include <mutex>
#include <thread>

#include "paths.hpp"
#include "subcommands.hpp"
#include "table.hpp"

namespace kernelry::cli {
namespace {

namespace fs = std::filesystem;

struct Subject {
  std::string name;
  KernelSource source;
  DType dtype;
};

std::string read_text(const fs::path& path) {
  constexpr std::uintmax_t max_size = 16 << 20;
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  std::string text(error ? 0 : std::min(size, max_size), '\0');
  if (error || size > max_size ||
      !std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text))) {
    throw Error(ErrorCode::bad_file, utf8_text(path) + ": cannot be read" +
                                         (error             ? ": " + error.message()
                                          : size > max_size ? ": it is too long"
                                                            : ""));
  }
  return text;
}

/// Adds the files that the text includes, under the names that its compiler asks for. The compiler reports
/// any that is missing.
void gather_headers(const fs::path& file, const fs::path& key, const std::string& text,
                    const std::vector<std::string>& folders, KernelSource& source) {
  std::string unix_text = text;
  std::replace(unix_text.begin(), unix_text.end(), '\r', '\n');
  std::istringstream lines(unix_text);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t open = line.find_first_of("\"<", line.find("include", line.find('#')));
    if (open == std::string::npos) continue;
    const std::string name = line.substr(open + 1, line.find_first_of("\">", open + 1) - open - 1);
    const auto gather = [&](const fs::path& path, const std::string& found_as) {
      std::error_code ignored;
      if (!fs::is_regular_file(path, ignored)) return false;
      if (!source.headers.contains(found_as))
        gather_headers(path, utf8_path(found_as), source.headers[found_as] = read_text(path), folders,
                       source);
      return true;
    };
    const bool is_portable = source.language == Language::portable;
    const fs::path relative = utf8_path(name);
    const std::u8string beside = (key.parent_path() / relative).lexically_normal().generic_u8string();
    if (gather(file.parent_path() / relative, is_portable ? utf8_text(beside) : name)) continue;
    for (const std::string& folder : folders) {
      if (gather(utf8_path(folder) / relative, name)) break;
    }
  }
}

Subject from_file(const std::string& name, DType dtype, const std::vector<std::string>& folders) {
  const std::map<fs::path, Language> languages{{".cu", Language::cuda},
                                               {".hip", Language::hip},
                                               {".cl", Language::opencl},
                                               {".glsl", Language::glsl},
                                               {".comp", Language::glsl}};
  const fs::path path = utf8_path(name);
  const auto native = languages.find(path.extension());
  KernelSource source{.source = read_text(path),
                      .language = native == languages.end() ? Language::portable : native->second,
                      .file_name = name};
  if (source.language == Language::cuda || source.language == Language::hip) {
    // Their libraries name headers through macros, which only the compiler can follow.
    for (const std::string& folder : folders) source.options.push_back("-I" + folder);
    gather_headers(path, path, source.source, {}, source);
  } else {
    gather_headers(path, path, source.source, folders, source);
  }
  return {name, source, dtype};
}

std::vector<Subject> from_registry(const KernelId& id) {
  std::vector<Subject> subjects;
  for (const KernelSource& source : kernel_sources(id)) subjects.push_back({to_string(id), source, id.dtype});
  return subjects;
}

void apply_request(const SourceRequest& request, KernelSource& source) {
  if (!request.entry_point.empty()) source.entry_point = request.entry_point;
  if (!request.parameters.empty()) source.parameters = request.parameters;
  for (const std::string& define : request.defines) {
    const std::size_t equals = define.find('=');
    source.defines[define.substr(0, equals)] = equals == std::string::npos ? "1" : define.substr(equals + 1);
  }
  if (request.workgroup_size.empty()) return;
  std::vector<std::int64_t> sizes = parse_integers("--workgroup-size", request.workgroup_size);
  if (sizes.size() > 3) throw Error(ErrorCode::invalid_argument, "--workgroup-size has three axes at most");
  sizes.resize(3, 1);
  source.workgroup_size = {sizes[0], sizes[1], sizes[2]};
}

/// A name with a dot or a slash is a file's. A registered kernel may have a source for each language.
std::vector<Subject> subjects_named(const std::string& name, const SourceRequest& request) {
  const DType dtype = request.dtype.empty() ? DType::f32 : parse_dtype(request.dtype);
  const bool is_file = name.find_first_of("./") != std::string::npos;
  std::vector<Subject> subjects = is_file ? std::vector{from_file(name, dtype, request.include_folders)}
                                          : from_registry(find_kernel(name));
  for (Subject& subject : subjects) apply_request(request, subject.source);
  return subjects;
}

/// One for each kernel of a portable file.
std::vector<Subject> entry_points_of(const Subject& subject) {
  if (subject.source.language != Language::portable || !subject.source.entry_point.empty()) return {subject};
  const std::vector<std::string> names = entry_points(subject.source, subject.dtype);
  std::vector<Subject> subjects(std::max<std::size_t>(names.size(), 1), subject);
  for (std::size_t i = 0; i < names.size() && names.size() > 1; ++i) {
    subjects[i].name += ": " + names[i];
    subjects[i].source.entry_point = names[i];
  }
  return subjects;
}

std::vector<KernelId> registered_kernels(const CheckRequest& request) {
  std::vector<KernelId> ids = list_kernels();
  if (!request.source.dtype.empty()) {
    const DType dtype = parse_dtype(request.source.dtype);
    std::erase_if(ids, [&](const KernelId& id) { return id.dtype != dtype; });
  }
  if (!request.sample) return ids;
  std::map<KernelId, std::vector<KernelId>> in_every_dtype;
  for (const KernelId& id : ids)
    in_every_dtype[{id.module, id.operation, DType::f32, id.variant}].push_back(id);
  ids.clear();
  for (const auto& [kernel, forms] : in_every_dtype) ids.push_back(forms[ids.size() % forms.size()]);
  return ids;
}

std::vector<Language> languages_named(const std::vector<std::string>& names) {
  std::vector<Language> languages(names.size());
  std::transform(names.begin(), names.end(), languages.begin(), parse_language);
  return languages;
}

/// Its source in that language, else the portable one, else any.
Subject subject_in(Language preferred, const std::string& name, const SourceRequest& request) {
  const std::vector<Subject> subjects = subjects_named(name, request);
  for (const Language language : {preferred, Language::portable}) {
    for (const Subject& subject : subjects) {
      if (subject.source.language == language) return subject;
    }
  }
  if (subjects.empty()) throw Error(ErrorCode::kernel_not_found, name + " has no source");
  return subjects.front();
}

/// To standard output if the path is empty.
void write_code(const std::string& path, const std::string& code) {
  if (path.empty()) {
    std::cout << code;
    return;
  }
  FileSet file;
  file.add(utf8_path(path), code);
  file.commit();
}

/// Prints each result as it arrives, and each reason for skipping a target once.
class CheckReport {
public:
  void add(const Subject& subject, const std::vector<CheckResult>& results) {
    const std::lock_guard lock(mutex_);
    std::vector<Language> passed;
    bool failed = false;
    for (const CheckResult& result : results) {
      if (result.outcome == CheckResult::Outcome::passed) passed.push_back(result.target);
      if (result.outcome == CheckResult::Outcome::skipped) skipped_.emplace(result.message, result.target);
      if (result.outcome != CheckResult::Outcome::failed) continue;
      std::cerr << subject.name << ": failed for " << to_string(result.target) << '\n'
                << result.message << '\n';
      failed = true;
    }
    failures_ += failed;
    if (!failed) std::cout << subject.name << ": ok (" << joined_names(passed, ", ") << ")" << std::endl;
  }

  void conclude(std::size_t count) const {
    for (const auto& [reason, target] : skipped_)
      std::cout << "Skipped " << to_string(target) << ": " << reason << '\n';
    if (failures_ > 0)
      throw Error(ErrorCode::compile_failed, text_of(failures_, " of ", count, " kernels failed"));
  }

private:
  std::mutex mutex_;
  std::map<std::string, Language> skipped_;
  int failures_ = 0;
};

}  // namespace

void check_kernels(const CheckRequest& request) {
  std::vector<std::string> names = request.kernels;
  if (request.builtin) {
    for (const KernelId& id : registered_kernels(request)) names.push_back(to_string(id));
  }
  if (names.empty())
    throw Error(ErrorCode::invalid_argument, "check: name a file or a kernel, or give --builtin");
  std::vector<Subject> subjects;
  for (const std::string& name : names) {
    for (const Subject& subject : subjects_named(name, request.source)) {
      for (Subject& kernel : entry_points_of(subject)) subjects.push_back(std::move(kernel));
    }
  }
  const std::vector<Language> targets = languages_named(request.targets);

  CheckReport report;
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < subjects.size(); i = next++) {
      report.add(subjects[i], check(subjects[i].source, {.dtype = subjects[i].dtype, .targets = targets}));
    }
  };
  std::vector<std::future<void>> workers(std::clamp(std::thread::hardware_concurrency(), 1U, 16U));
  for (std::future<void>& worker : workers) worker = std::async(std::launch::async, work);
  for (std::future<void>& worker : workers) worker.get();
  report.conclude(subjects.size());
}

void emit_kernel(const EmitRequest& request) {
  const bool is_ir = request.target == "ir";
  const Language target = is_ir ? Language::portable : parse_language(request.target);
  const std::string after = is_ir && request.after.empty() ? "last" : request.after;
  const Subject subject =
      subject_in(after.empty() ? target : Language::portable, request.kernel, request.source);
  write_code(request.output,
             emit(subject.source, target,
                  {.dtype = subject.dtype, .wide_index = request.wide_index, .after = after}));
}

void precompile_kernel(const PrecompileRequest& request) {
  const Subject subject = subject_in(Language::portable, request.kernel, request.source);
  write_code(request.output, precompile(subject.source, {.dtype = subject.dtype,
                                                         .targets = languages_named(request.targets)}));
}

}  // namespace kernelry::cli
