#include "backends/opencl/flatten.hpp"

#include <algorithm>
#include <optional>
#include <sstream>

#include "backends/lowering.hpp"
#include "core/format.hpp"

namespace kernelry::opencl {
namespace {

constexpr std::size_t longest_text = std::size_t{16} << 20;

/// What follows `#name` on the line, if it is that directive.
std::optional<std::string_view> directive(std::string_view line, std::string_view name) {
  const auto skip_blanks = [&] { line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size())); };
  for (const std::string_view word : {std::string_view("#"), name}) {
    skip_blanks();
    if (!line.starts_with(word)) return {};
    line.remove_prefix(word.size());
  }
  skip_blanks();
  return line;
}

std::optional<std::string> included_name(std::string_view line) {
  const std::optional<std::string_view> rest = directive(line, "include");
  if (!rest || rest->empty() || (rest->front() != '"' && rest->front() != '<')) return {};
  return std::string(rest->substr(1, rest->find_first_of("\">", 1) - 1));
}

class Flattener {
public:
  explicit Flattener(const KernelSource& source) : source_(source) {
    for (const auto& [name, value] : source.defines) text += formatted("#define {} {}\n", name, value);
    append(backend::display_name(source), source.source);
  }

  std::string text;

private:
  void append(const std::string& name, const std::string& contents) {
    if (text.size() > longest_text)
      fail(ErrorCode::compile_failed, "{}: the includes grow without end", name);
    open_.push_back(name);
    mark_line(1, name);
    bool is_guarded = false;
    std::istringstream lines(contents);
    int number = 1;
    for (std::string line; std::getline(lines, line); ++number) {
      if (const std::optional<std::string> header = included_name(line)) {
        include(*header, line);
        mark_line(number + 1, name);
      } else if (!is_guarded && directive(line, "pragma").value_or("").starts_with("once")) {
        text += formatted("#ifndef KERNELRY_ONCE_{0}\n#define KERNELRY_ONCE_{0}\n",
                          std::hash<std::string>()(name));
        mark_line(number + 1, name);
        is_guarded = true;
      } else {
        text += line + "\n";
      }
    }
    if (is_guarded) text += "#endif\n";
    open_.pop_back();
  }

  void include(const std::string& name, const std::string& line) {
    const auto header = source_.headers.find(name);
    if (header != source_.headers.end()) {
      // A header that includes itself must have a guard, which would leave nothing of it.
      if (std::find(open_.begin(), open_.end(), name) == open_.end()) append(name, header->second);
    } else if (backend::includes_files(source_)) {
      text += line + "\n";
    } else {
      // Drivers search the working folder, behind the cache's back.
      text += formatted("#error \"{} is not among the source's headers\"\n", name);
    }
  }

  void mark_line(int number, const std::string& name) {
    text += formatted("#line {} \"{}\"\n", number, name);
  }

  const KernelSource& source_;
  std::vector<std::string> open_;
};

}  // namespace

std::string flatten(const KernelSource& source) { return Flattener(source).text; }

}  // namespace kernelry::opencl
