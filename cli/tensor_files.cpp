#include "tensor_files.hpp"

#include <deque>
#include <optional>

#include <kernelry/error.hpp>
#include <kernelry/io.hpp>

#include "draft.hpp"
#include "table.hpp"

namespace kernelry::cli {
namespace {

struct TensorPath {
  explicit TensorPath(const std::string& text) : file(text) {
    constexpr std::string_view suffix = ".safetensors";
    const std::size_t named = text.find(text_of(suffix, ':'));
    is_safetensors = named != std::string::npos || text.ends_with(suffix);
    if (named == std::string::npos) return;
    file = text.substr(0, named + suffix.size());
    name = text.substr(named + suffix.size() + 1);
  }

  std::filesystem::path file;
  std::optional<std::string> name;
  bool is_safetensors;
};

/// FILE.safetensors:NAME looks as if it added to the file, which is replaced whole.
void refuse_to_drop_tensors(const std::filesystem::path& path, const NamedTensors& replacements) {
  std::error_code ignored;
  if (!is_regular_file(path, ignored) || is_empty(path, ignored)) return;
  for (const auto& [name, tensor] : load_safetensors(path)) {
    if (replacements.contains(name)) continue;
    throw Error(ErrorCode::invalid_argument,
                text_of(path.string(), " would lose its tensor '", name, "': name another file"));
  }
}

}  // namespace

Tensor load_input(const std::string& input) {
  const TensorPath path(input);
  if (!path.is_safetensors) return load_npy(path.file);
  if (path.name) return load_safetensors(path.file, *path.name);
  const NamedTensors tensors = load_safetensors(path.file);
  if (tensors.size() == 1) return tensors.begin()->second;
  throw Error(ErrorCode::invalid_argument, text_of(path.file.string(), " has ", tensors.size(),
                                                   " tensors: name one as FILE.safetensors:NAME"));
}

void save_results(const Results& results, const std::vector<std::string>& outputs) {
  struct File {
    bool is_safetensors;
    NamedTensors tensors;
    bool has_named_output = false;
  };
  std::map<std::filesystem::path, File> files;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const TensorPath path(outputs[i]);
    File& file = files.try_emplace(path.file, File{path.is_safetensors}).first->second;
    file.has_named_output |= path.name.has_value();
    if (path.is_safetensors && !path.name && outputs.size() == 1) {
      file.tensors.insert(results.begin(), results.end());
    } else if (!file.tensors
                    .emplace(path.is_safetensors ? path.name.value_or(results[i].first) : "",
                             results[i].second)
                    .second) {
      throw Error(ErrorCode::invalid_argument, outputs[i] + " is given for two results");
    }
  }
  for (const auto& [path, file] : files) {
    if (file.has_named_output) refuse_to_drop_tensors(path, file.tensors);
  }
  const auto write = [](const std::filesystem::path& path, const File& file) {
    file.is_safetensors ? save_safetensors(path, file.tensors) : save_npy(path, file.tensors.begin()->second);
  };
  if (files.size() == 1) return write(files.begin()->first, files.begin()->second);

  std::deque<Draft> drafts;
  for (const auto& [path, file] : files) {
    const Draft& draft = drafts.emplace_back(path);
    // Two names of one file would share a draft.
    if (is_regular_file(draft.path()))
      throw Error(ErrorCode::invalid_argument, path.string() + " is given for two results");
    write(draft.path(), file);
  }
  for (const Draft& draft : drafts) draft.commit();
}

}  // namespace kernelry::cli
