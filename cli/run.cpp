// Runs an operator on files.
#include <unistd.h>

#include <charconv>
#include <deque>
#include <iostream>

#include "subcommands.hpp"
#include "table.hpp"

namespace kernelry::cli {
namespace {

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

/// Text that is not of the type stays text, for the operator to refuse.
Attribute parse_attribute(const std::string& what, AttributeType type, const std::string& text) {
  if (type == AttributeType::boolean) return text == "true";
  if (type == AttributeType::integers) return Integers(parse_integers(what, text));
  if (type == AttributeType::integer || type == AttributeType::number) {
    if (const auto whole = parse_number<std::int64_t>(text)) return *whole;
    if (const auto real = parse_number<double>(text)) return *real;
  }
  return text;
}

/// FILE.npy, FILE.safetensors or FILE.safetensors:NAME.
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

Tensor load(const TensorPath& path) {
  if (!path.is_safetensors) return load_npy(path.file);
  if (path.name) return load_safetensors(path.file, *path.name);
  const NamedTensors tensors = load_safetensors(path.file);
  if (tensors.size() == 1) return tensors.begin()->second;
  throw Error(ErrorCode::invalid_argument, text_of(path.file.string(), " has ", tensors.size(),
                                                   " tensors: name one as FILE.safetensors:NAME"));
}

using Results = std::vector<std::pair<std::string, Tensor>>;

/// A file beside the path, until it takes the path's place. A pipe or a device is written directly.
class Draft {
public:
  explicit Draft(const std::filesystem::path& path) : path_(path), draft_(path) {
    std::error_code ignored;
    const std::filesystem::file_status old = status(path, ignored);
    if (is_directory(old)) throw Error(ErrorCode::bad_file, path.string() + ": is a folder");
    if (is_other(old)) return;
    if (exists(old) && access(path.c_str(), W_OK) != 0)
      throw Error(ErrorCode::bad_file, path.string() + ": cannot be written");
    if (exists(old)) path_ = canonical(path);
    draft_ = text_of(path_.string(), '.', getpid());
  }
  ~Draft() {
    if (draft_ != path_) unlink(draft_.c_str());
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  const std::filesystem::path& path() const { return draft_; }

  void commit() const {
    if (draft_ == path_) return;
    if (exists(path_)) permissions(draft_, status(path_).permissions());
    rename(draft_, path_);
  }

private:
  std::filesystem::path path_;
  std::filesystem::path draft_;
};

/// Writes every file beside its place first, so that a failure leaves them all as they were.
void save(const Results& results, const std::vector<std::string>& outputs) {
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

template <class Value>
void print_values(const Tensor& flat) {
  for (const Value& value : cast(flat, {.dtype = dtype_of<Value>()}).template to_vector<Value>()) {
    std::cout << ' ' << value;
  }
}

void print(const std::string& name, const Tensor& tensor) {
  constexpr std::int64_t shown = 16;
  const Tensor first = tensor.reshape({tensor.numel()}).slice(0, 0, shown).to(Device::cpu());
  std::cout << name << ": " << to_string(tensor.dtype()) << ' ' << to_string(tensor.shape());
  if (is_complex(tensor.dtype())) {
    print_values<std::complex<double>>(first);
  } else {
    is_floating(tensor.dtype()) ? print_values<double>(first) : print_values<std::int64_t>(first);
  }
  std::cout << (tensor.numel() > shown ? " ...\n" : "\n");
}

}  // namespace

std::vector<std::int64_t> parse_integers(const std::string& what, const std::string& text) {
  std::vector<std::int64_t> values;
  std::istringstream items(text);
  const std::string refusal = what + ": '" + text + "' is not a list of integers";
  for (std::string item; std::getline(items >> std::ws, item, ',');) {
    const auto value = parse_number<std::int64_t>(item);
    if (!value) throw Error(ErrorCode::invalid_argument, refusal);
    values.push_back(*value);
  }
  return values;
}

void run_operator(const Operator& op, const RunRequest& request) {
  const OperatorInfo& info = op.info();
  const Device device = request.device.empty() ? Device::best() : Device::open(request.device);
  std::map<std::string, Attribute> attributes;
  for (const AttributeInfo& attribute : info.attributes) {
    if (attribute.type == AttributeType::device) attributes[attribute.name] = device;
    if (const auto given = request.attributes.find(attribute.name); given != request.attributes.end()) {
      attributes[attribute.name] =
          parse_attribute(info.name + ": " + attribute.name, attribute.type, given->second);
    }
  }
  std::vector<Tensor> inputs;
  inputs.reserve(request.inputs.size());
  for (const std::string& input : request.inputs) inputs.push_back(load(TensorPath(input)).to(device));

  if (request.tunes) return tune_operator(op, inputs, attributes, device);
  const std::vector<Tensor> returned = op(inputs, attributes);
  device.synchronize();
  Results results;
  for (std::size_t i = 0; i < returned.size() && !info.in_place; ++i)
    results.emplace_back(info.results[i], returned[i]);
  for (std::size_t i = 0; i < inputs.size() && info.in_place; ++i) {
    if (info.inputs[i].in_place) results.emplace_back(info.inputs[i].name, inputs[i]);
  }
  if (request.outputs.size() > results.size()) {
    throw Error(ErrorCode::invalid_argument,
                text_of(info.name, ": ", request.outputs.size(), " outputs cannot go to ", to_string(info)));
  }
  if (!request.outputs.empty()) return save(results, request.outputs);
  for (const auto& [name, tensor] : results) print(name, tensor);
}

}  // namespace kernelry::cli
