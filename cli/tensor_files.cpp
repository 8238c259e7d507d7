#include "tensor_files.hpp"

#include <optional>

#include <kernelry/error.hpp>
#include <kernelry/gguf.hpp>
#include <kernelry/io.hpp>

#include "paths.hpp"
#include "table.hpp"

namespace kernelry::cli {
namespace {

struct TensorPath {
  explicit TensorPath(const std::string& text) : file(utf8_path(text)) {
    for (const std::string_view known : {".safetensors", ".json", ".gguf"}) {
      const std::size_t named = text.find(text_of(known, ':'));
      if (named == std::string::npos && !text.ends_with(known)) continue;
      suffix = known;
      if (named == std::string::npos) continue;
      file = utf8_path(text.substr(0, named + known.size()));
      name = text.substr(named + known.size() + 1);
      return;
    }
  }

  std::filesystem::path file;
  std::optional<std::string> name;
  /// Empty for a .npy file, which may have any name.
  std::string_view suffix;
};

[[noreturn]] void ask_for_name(const TensorPath& path, std::size_t count) {
  throw Error(ErrorCode::invalid_argument, text_of(utf8_text(path.file), " has ", count,
                                                   " tensors: name one as FILE", path.suffix, ":NAME"));
}

Input load_from_gguf(const TensorPath& path) {
  const Gguf file(path.file);
  if (!path.name && file.tensors.size() != 1) ask_for_name(path, file.tensors.size());
  const auto loaded = file.load(path.name ? *path.name : file.tensors.begin()->first);
  if (const auto* quantized = std::get_if<QuantizedTensor>(&loaded))
    return {quantized->blocks, quantized->format};
  return {std::get<Tensor>(loaded)};
}

/// The results, with all else that the file holds.
NamedTensors added_to(const std::filesystem::path& path, const NamedTensors& results) {
  std::error_code ignored;
  if (!is_regular_file(path, ignored) || is_empty(path, ignored)) return results;
  NamedTensors all = load_safetensors(path);
  for (const auto& [name, tensor] : results) all[name] = tensor;
  return all;
}

}  // namespace

Input load_input(const std::string& input) {
  const TensorPath path(input);
  if (path.suffix.empty()) return {load_npy(path.file)};
  if (path.suffix == ".gguf") return load_from_gguf(path);
  if (path.name) return {load_safetensors(path.file, *path.name)};
  const NamedTensors tensors = load_safetensors(path.file);
  if (tensors.size() != 1 || !tensors.opaque.empty())
    ask_for_name(path, tensors.size() + tensors.opaque.size());
  return {tensors.begin()->second};
}

void save_results(const Results& results, const std::vector<std::string>& outputs) {
  struct File {
    bool is_safetensors;
    NamedTensors tensors;
  };
  std::map<std::filesystem::path, File> files;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const TensorPath path(outputs[i]);
    const bool is_safetensors = path.suffix == ".safetensors";
    if (!is_safetensors && !path.suffix.empty())
      throw Error(ErrorCode::invalid_argument, outputs[i] + ": results go to .npy or .safetensors files");
    File& file = files.try_emplace(path.file, File{is_safetensors}).first->second;
    if (is_safetensors && !path.name && outputs.size() == 1) {
      file.tensors.insert(results.begin(), results.end());
    } else if (!file.tensors
                    .emplace(is_safetensors ? path.name.value_or(results[i].first) : "", results[i].second)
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
