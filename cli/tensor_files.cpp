#include "tensor_files.hpp"

#include <optional>

#include <kernelry/error.hpp>
#include <kernelry/io.hpp>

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

/// The results, with all else that the file holds.
NamedTensors added_to(const std::filesystem::path& path, const NamedTensors& results) {
  std::error_code ignored;
  if (!is_regular_file(path, ignored) || is_empty(path, ignored)) return results;
  NamedTensors all = load_safetensors(path);
  for (const auto& [name, tensor] : results) all[name] = tensor;
  return all;
}

}  // namespace

Tensor load_input(const std::string& input) {
  const TensorPath path(input);
  if (!path.is_safetensors) return load_npy(path.file);
  if (path.name) return load_safetensors(path.file, *path.name);
  const NamedTensors tensors = load_safetensors(path.file);
  if (tensors.size() == 1 && tensors.opaque.empty()) return tensors.begin()->second;
  throw Error(ErrorCode::invalid_argument,
              text_of(path.file.string(), " has ", tensors.size() + tensors.opaque.size(),
                      " tensors: name one as FILE.safetensors:NAME"));
}

void save_results(const Results& results, const std::vector<std::string>& outputs) {
  struct File {
    bool is_safetensors;
    NamedTensors tensors;
  };
  std::map<std::filesystem::path, File> files;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const TensorPath path(outputs[i]);
    File& file = files.try_emplace(path.file, File{path.is_safetensors}).first->second;
    if (path.is_safetensors && !path.name && outputs.size() == 1) {
      file.tensors.insert(results.begin(), results.end());
    } else if (!file.tensors
                    .emplace(path.is_safetensors ? path.name.value_or(results[i].first) : "",
                             results[i].second)
                    .second) {
      throw Error(ErrorCode::invalid_argument, outputs[i] + " is given for two results");
    }
  }
  FileSet saved;
  for (const auto& [path, file] : files) {
    file.is_safetensors ? saved.add_safetensors(path, added_to(path, file.tensors))
                        : saved.add_npy(path, file.tensors.begin()->second);
  }
  saved.commit();
}

}  // namespace kernelry::cli
