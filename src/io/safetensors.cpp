// The safetensors format: a length, a JSON object that describes each tensor, and their bytes.
#include <algorithm>
#include <set>
#include <vector>

#include <nlohmann/json.hpp>

#include <kernelry/io.hpp>

#include "core/arithmetic.hpp"
#include "io/elements.hpp"

namespace kernelry {
namespace {

using Json = nlohmann::json;
using Event = Json::parse_event_t;

constexpr std::uint64_t max_json_size = 100'000'000;
constexpr std::string_view metadata_key = "__metadata__";

struct Entry {
  std::string name;
  io::StoredArray array;
  /// From the end of the header.
  std::uint64_t begin;
  std::uint64_t end;
};

/// A parsed object would hide a repeated key, so a first pass looks for one, and keeps nothing.
void check_structure(const io::InputFile& file, const std::string& text) {
  std::vector<std::set<std::string>> keys;
  const auto visit = [&](int depth, Event event, const Json& parsed) {
    if (depth > 3) file.refuse("its header is nested too deeply");
    if (event == Event::object_start) keys.emplace_back();
    if (event == Event::object_end) keys.pop_back();
    if (event == Event::key && !keys.back().insert(parsed.get<std::string>()).second) {
      file.refuse("its header has '{}' twice", parsed.get<std::string>());
    }
    return event == Event::object_start || event == Event::array_start || event == Event::key;
  };
  [[maybe_unused]] const Json nothing = Json::parse(text, visit);
}

std::vector<std::uint64_t> sizes_of(const io::InputFile& file, const std::string& name, const Json& list) {
  const auto is_size = [](const Json& item) { return item.is_number_unsigned(); };
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_size)) {
    file.refuse("the shape and offsets of '{}' must be lists of sizes", name);
  }
  return list.get<std::vector<std::uint64_t>>();
}

Entry parse_entry(const io::InputFile& file, const std::string& name, const Json& fields) {
  const auto dtype = fields.at("dtype").get<std::string>();
  const io::ElementType* type = io::find_element_type(&io::ElementType::safetensors_name, dtype);
  if (!type) file.refuse("no dtype holds the elements of '{}', which are {}", name, dtype);
  const io::StoredArray array{type,
                              io::checked_shape(file, sizes_of(file, name, fields.at("shape")), type->dtype)};
  const std::vector<std::uint64_t> offsets = sizes_of(file, name, fields.at("data_offsets"));
  if (offsets.size() != 2 || offsets[0] > offsets[1] || offsets[1] - offsets[0] != io::stored_size(array)) {
    file.refuse("'{}' takes {} bytes, and its offsets are [{}]", name, io::stored_size(array),
                joined(offsets));
  }
  return {name, array, offsets[0], offsets[1]};
}

std::vector<Entry> parse_header(const io::InputFile& file, const std::string& text) try {
  check_structure(file, text);
  const Json header = Json::parse(text);
  std::vector<Entry> entries;
  for (const auto& item : header.items()) {
    const Json& value = item.value();
    const auto is_string = [](const Json& field) { return field.is_string(); };
    if (item.key() != metadata_key) {
      entries.push_back(parse_entry(file, item.key(), value));
    } else if (!value.is_null() &&
               !(value.is_object() && std::all_of(value.begin(), value.end(), is_string))) {
      file.refuse("its metadata must hold strings only");
    }
  }
  return entries;
} catch (const Json::exception& error) {
  file.refuse("its header is malformed: {}", error.what());
}

/// In the order of their bytes, which are sure to fill the rest of the file.
std::vector<Entry> read_entries(io::InputFile& file) {
  const std::uint64_t size = file.read_little_endian(8, "the header's length");
  if (size > max_json_size) file.refuse("is not a safetensors file: it claims a header of {} bytes", size);
  const std::string text = file.read_text(size, "the header");
  if (!text.starts_with('{')) file.refuse("is not a safetensors file: its header is not a JSON object");

  std::vector<Entry> entries = parse_header(file, text);
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
    return std::tie(a.begin, a.end) < std::tie(b.begin, b.end);
  });
  std::uint64_t end = 0;
  for (const Entry& entry : entries) {
    if (entry.begin < end) file.refuse("'{}' overlaps another tensor", entry.name);
    if (entry.begin > end) file.refuse("there is a hole before '{}'", entry.name);
    end = entry.end;
  }
  file.require(end, "the data");
  if (end < file.remaining()) file.refuse("{} bytes follow the last tensor", file.remaining() - end);
  return entries;
}

}  // namespace

NamedTensors load_safetensors(const std::filesystem::path& path) {
  io::InputFile file(path);
  NamedTensors tensors;
  for (const Entry& entry : read_entries(file)) tensors[entry.name] = io::read_array(file, entry.array);
  return tensors;
}

Tensor load_safetensors(const std::filesystem::path& path, const std::string& name) {
  io::InputFile file(path);
  const std::vector<Entry> entries = read_entries(file);
  for (const Entry& entry : entries) {
    if (entry.name != name) continue;
    file.seek(file.position() + entry.begin);
    return io::read_array(file, entry.array);
  }
  constexpr std::size_t shown = 20;
  file.refuse("has no tensor '{}'; it has {}{}", name,
              joined(std::span(entries).first(std::min(entries.size(), shown)), ", ",
                     [](const Entry& entry) { return entry.name; }),
              entries.size() > shown ? " and more" : "");
}

void save_safetensors(const std::filesystem::path& path, const NamedTensors& tensors) {
  // The widest elements go first, which keeps every tensor aligned for readers that map the file.
  std::vector<std::pair<std::string, Tensor>> ordered(tensors.begin(), tensors.end());
  std::stable_sort(ordered.begin(), ordered.end(), [](const auto& a, const auto& b) {
    return item_size(a.second.dtype()) > item_size(b.second.dtype());
  });

  Json header = Json::object();
  std::uint64_t offset = 0;
  for (const auto& [name, tensor] : ordered) {
    const std::string_view dtype = io::element_name(&io::ElementType::safetensors_name, tensor.dtype());
    if (dtype.empty()) {
      fail(ErrorCode::unsupported_dtype, "{}: safetensors has no {}, for '{}'", path.string(), tensor.dtype(),
           name);
    }
    if (name == metadata_key) fail(ErrorCode::invalid_argument, "{}: '{}' is reserved", path.string(), name);
    const std::uint64_t end = offset + tensor.numel() * item_size(tensor.dtype());
    header[name] = {{"dtype", dtype},
                    {"shape", std::vector(tensor.shape().begin(), tensor.shape().end())},
                    {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text;
  try {
    text = header.dump();
  } catch (const Json::type_error&) {
    fail(ErrorCode::invalid_argument, "{}: a tensor's name is not UTF-8", path.string());
  }
  text.resize(round_up(text.size(), 8), ' ');

  io::OutputFile file(path);
  file.write_little_endian(text.size(), 8);
  file.write(text);
  for (const auto& [name, tensor] : ordered) io::write_array(file, tensor);
  file.commit();
}

}  // namespace kernelry
