// The safetensors format: a length, a JSON object that describes each tensor, and their bytes.
#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include <nlohmann/json.hpp>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/io.hpp>

#include "io/elements.hpp"
#include "io/shards.hpp"

namespace kernelry {
namespace {

using Json = nlohmann::json;
using Event = Json::parse_event_t;

constexpr std::uint64_t max_json_size = 100'000'000;
constexpr std::string_view metadata_key = "__metadata__";

/// The format's other elements, with their bits.
constexpr std::pair<std::string_view, int> opaque_elements[] = {
    {"F4", 4}, {"F6_E2M3", 6}, {"F6_E3M2", 6}, {"F8_E8M0", 8}, {"F8_E4M3FNUZ", 8}, {"F8_E5M2FNUZ", 8}};

struct Entry {
  std::string name;
  io::StoredArray array;
  /// If no dtype holds the elements, the array is of their bytes, and this has no tensor yet.
  std::optional<NamedTensors::Opaque> opaque;
  /// From the end of the header.
  std::uint64_t begin;
  std::uint64_t end;
};

struct Index {
  std::vector<Entry> entries;
  std::map<std::string, std::string> metadata;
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

/// Leaves out its place.
Entry describe_entry(const io::InputFile& file, const std::string& name, const Json& fields) {
  const auto elements = fields.at("dtype").get<std::string>();
  const std::vector<std::uint64_t> sizes = sizes_of(file, name, fields.at("shape"));
  for (const DTypeInfo& info : dtype_table) {
    if (!elements.empty() && info.safetensors_name == elements)
      return {name, {info.dtype, io::checked_shape(file, sizes, info.dtype)}};
  }
  for (const auto& [opaque, bits] : opaque_elements) {
    if (opaque != elements) continue;
    const Shape shape = io::checked_shape(file, sizes, DType::u8);
    const auto count = static_cast<std::int64_t>(io::stored_size({DType::u8, shape}));
    if (count % 8 * bits % 8 != 0) file.refuse("the elements of '{}' do not fill whole bytes", name);
    return {name, {DType::u8, {count / 8 * bits + count % 8 * bits / 8}}, {{elements, shape}}};
  }
  file.refuse("no dtype holds the elements of '{}', which are {}", name, elements);
}

Entry parse_entry(const io::InputFile& file, const std::string& name, const Json& fields) {
  Entry entry = describe_entry(file, name, fields);
  const io::StoredArray& array = entry.array;
  const std::vector<std::uint64_t> offsets = sizes_of(file, name, fields.at("data_offsets"));
  if (offsets.size() != 2 || offsets[0] > offsets[1] || offsets[1] - offsets[0] != io::stored_size(array)) {
    file.refuse("'{}' takes {} bytes, and its offsets are [{}]", name, io::stored_size(array),
                joined(offsets));
  }
  entry.begin = offsets[0];
  entry.end = offsets[1];
  return entry;
}

Index parse_header(const io::InputFile& file, const std::string& text) try {
  check_structure(file, text);
  const Json header = Json::parse(text);
  Index index;
  for (const auto& item : header.items()) {
    const Json& value = item.value();
    const auto is_string = [](const Json& field) { return field.is_string(); };
    if (item.key() != metadata_key) {
      index.entries.push_back(parse_entry(file, item.key(), value));
    } else if (value.is_object() && std::all_of(value.begin(), value.end(), is_string)) {
      value.get_to(index.metadata);
    } else if (!value.is_null()) {
      file.refuse("its metadata must hold strings only");
    }
  }
  return index;
} catch (const Json::exception& error) {
  file.refuse("its header is malformed: {}", error.what());
}

/// The entries are in the order of their bytes, which are sure to fill the rest of the file.
Index read_index(io::InputFile& file) {
  const std::uint64_t size = file.read_little_endian(8, "the header's length");
  if (size > max_json_size) file.refuse("is not a safetensors file: it claims a header of {} bytes", size);
  const std::string text = file.read_text(size, "the header");
  if (!text.starts_with('{')) file.refuse("is not a safetensors file: its header is not a JSON object");

  Index index = parse_header(file, text);
  std::vector<Entry>& entries = index.entries;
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
  return index;
}

NamedTensors load_shards(const std::filesystem::path& path) {
  const auto files = io::read_shard_index(path);
  std::map<std::filesystem::path, NamedTensors> shards;
  NamedTensors all;
  for (const auto& [name, file] : files) {
    const auto [place, is_new] = shards.try_emplace(file);
    NamedTensors& shard = place->second;
    if (is_new) shard = load_safetensors(file), all.metadata.merge(shard.metadata);
    if (!all.insert(shard.extract(name)).inserted && !all.opaque.insert(shard.opaque.extract(name)).inserted)
      fail(ErrorCode::bad_file, "{}: has no tensor '{}', though {} says so", file, name, path);
  }
  // What the index leaves out is kept too, so that saving loses nothing.
  for (auto& [file, shard] : shards) all.merge(shard), all.opaque.merge(shard.opaque);
  return all;
}

}  // namespace

NamedTensors load_safetensors(const std::filesystem::path& path) {
  if (io::is_shard_index(path)) return load_shards(path);
  io::InputFile file(path);
  Index index = read_index(file);
  NamedTensors tensors;
  tensors.metadata = std::move(index.metadata);
  for (const Entry& entry : index.entries) {
    Tensor& place = entry.opaque ? (tensors.opaque[entry.name] = *entry.opaque).bytes : tensors[entry.name];
    place = io::read_array(file, entry.array);
  }
  return tensors;
}

Tensor load_safetensors(const std::filesystem::path& path, const std::string& name) {
  if (io::is_shard_index(path)) {
    const auto files = io::read_shard_index(path);
    if (!files.contains(name)) fail(ErrorCode::bad_file, "{}: has no tensor '{}'", path, name);
    return load_safetensors(files.at(name), name);
  }
  io::InputFile file(path);
  const std::vector<Entry> entries = read_index(file).entries;
  for (const Entry& entry : entries) {
    if (entry.name != name) continue;
    if (entry.opaque)
      file.refuse("no dtype holds the elements of '{}', which are {}", name, entry.opaque->elements);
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
  FileSet files;
  files.add_safetensors(path, tensors);
  files.commit();
}

void FileSet::add_safetensors(const std::filesystem::path& path, const NamedTensors& tensors) {
  std::vector<std::pair<std::string, NamedTensors::Opaque>> ordered;
  for (const auto& [name, tensor] : tensors) {
    const std::string_view elements = dtype_info(tensor.dtype()).safetensors_name;
    if (elements.empty()) {
      fail(ErrorCode::unsupported_dtype, "{}: safetensors has no {}, for '{}'", path, tensor.dtype(), name);
    }
    ordered.push_back({name, {std::string(elements), tensor.shape(), tensor}});
  }
  for (const auto& array : tensors.opaque) {
    if (!tensors.contains(array.first)) ordered.emplace_back(array);
  }
  // The widest elements go first, which keeps every tensor aligned for readers that map the file.
  std::stable_sort(ordered.begin(), ordered.end(), [](const auto& a, const auto& b) {
    return item_size(a.second.bytes.dtype()) > item_size(b.second.bytes.dtype());
  });

  Json header = Json::object();
  if (!tensors.metadata.empty()) header[std::string(metadata_key)] = tensors.metadata;
  std::uint64_t offset = 0;
  for (const auto& [name, array] : ordered) {
    if (name == metadata_key) fail(ErrorCode::invalid_argument, "{}: '{}' is reserved", path, name);
    const std::uint64_t end = offset + array.bytes.numel() * item_size(array.bytes.dtype());
    header[name] = {{"dtype", array.elements},
                    {"shape", std::vector(array.shape.begin(), array.shape.end())},
                    {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text;
  try {
    text = header.dump();
  } catch (const Json::type_error&) {
    fail(ErrorCode::invalid_argument, "{}: a tensor's name or the metadata is not UTF-8", path);
  }
  text.resize(round_up(text.size(), 8), ' ');
  if (text.size() > max_json_size) {
    fail(ErrorCode::invalid_argument, "{}: the header would take {} bytes, and readers take {} at most", path,
         text.size(), max_json_size);
  }

  auto file = std::make_unique<io::OutputFile>(path);
  file->write_little_endian(text.size(), 8);
  file->write(text);
  for (const auto& [name, array] : ordered) io::write_array(*file, array.bytes);
  keep(std::move(file));
}

}  // namespace kernelry
