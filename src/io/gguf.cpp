// The GGUF format: counts, keys with their values, a description of each tensor, and their aligned bytes.
#include <kernelry/gguf.hpp>

#include <algorithm>
#include <bit>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/block_format.hpp>

#include "io/elements.hpp"
#include "platform/utf8_path.hpp"

namespace kernelry {
namespace {

constexpr std::uint64_t max_gguf_header = 1 << 28;
/// Of keys, tensors and the items of arrays together.
constexpr std::uint64_t max_gguf_items = 1 << 23;
constexpr int max_array_depth = 8;

constexpr std::pair<std::uint32_t, DType> plain_types[] = {
    {0, DType::f32},  {1, DType::f16},  {24, DType::i8},  {25, DType::i16},
    {26, DType::i32}, {27, DType::i64}, {28, DType::f64}, {30, DType::bf16}};

/// Only so that an error can name them.
constexpr std::pair<std::uint32_t, std::string_view> other_types[] = {
    {3, "Q4_1"},     {7, "Q5_1"},    {9, "Q8_1"},     {10, "Q2_K"},  {11, "Q3_K"},   {15, "Q8_K"},
    {16, "IQ2_XXS"}, {17, "IQ2_XS"}, {18, "IQ3_XXS"}, {19, "IQ1_S"}, {20, "IQ4_NL"}, {21, "IQ3_S"},
    {22, "IQ2_S"},   {23, "IQ4_XS"}, {29, "IQ1_M"},   {34, "TQ1_0"}, {40, "NVFP4"},  {41, "Q1_0"}};

std::optional<DType> plain_dtype(std::string_view type) {
  for (const auto& [number, dtype] : plain_types) {
    if (to_string(dtype) == type) return dtype;
  }
  return {};
}

Gguf::Entry entry_of_type(std::uint32_t type) {
  for (const auto& [number, dtype] : plain_types) {
    if (number == type) return {.type = std::string(to_string(dtype)), .can_load = true};
  }
  if (const BlockFormat* format = block_format_of(type)) return {.type = format->name, .can_load = true};
  for (const auto& [number, name] : other_types) {
    if (number == type) return {.type = std::string(name)};
  }
  return {.type = formatted("type {}", type)};
}

/// Of an entry that can be loaded. Blocks are bytes.
io::StoredArray stored_array(const io::InputFile& file, const std::string& name, const Gguf::Entry& entry) {
  std::vector<std::uint64_t> sizes(entry.shape.begin(), entry.shape.end());
  if (const auto dtype = plain_dtype(entry.type)) return {*dtype, io::checked_shape(file, sizes, *dtype)};
  const BlockFormat& format = find_block_format(entry.type);
  if (sizes.empty() || sizes.back() % format.weights != 0 ||
      sizes.back() / format.weights > UINT64_MAX / format.bytes) {
    file.refuse("'{}' has shape {}, and its rows must be whole blocks of {}, of {} weights", name,
                entry.shape, format.name, format.weights);
  }
  sizes.back() = sizes.back() / format.weights * format.bytes;
  return {DType::u8, io::checked_shape(file, sizes, DType::u8)};
}

/// One file's.
class GgufHeader {
public:
  explicit GgufHeader(const std::filesystem::path& path) : file_(path) {
    if (file_.read_text(std::min<std::uint64_t>(file_.remaining(), 4), "") != "GGUF")
      file_.refuse("is not a GGUF file");
    const std::uint64_t version = number(4, "the version");
    if (version == 2 << 24 || version == 3 << 24) file_.refuse("is big-endian, which is not supported");
    if (version != 2 && version != 3) file_.refuse("has version {}, and only 2 and 3 are known", version);
    const std::uint64_t tensor_count = count("tensors");
    for (std::uint64_t left = count("keys"); left > 0; --left) {
      const std::string key = text("a key");
      if (!metadata.emplace(key, value(number(4, "a value's type"), 0)).second)
        file_.refuse("has the key '{}' twice", key);
    }
    for (std::uint64_t left = tensor_count; left > 0; --left) read_entry(path);
    place_tensors();
  }

  std::int64_t integer(const std::string& key, std::int64_t usual, std::int64_t least,
                       std::int64_t most) const {
    const auto found = metadata.find(key);
    const std::int64_t* given = found == metadata.end() ? &usual : std::get_if<std::int64_t>(&found->second);
    if (given == nullptr || *given < least || *given > most)
      file_.refuse("its {} must be an integer from {} to {}", key, least, most);
    return *given;
  }

  const io::InputFile& file() const { return file_; }

  std::map<std::string, GgufValue> metadata;
  std::map<std::string, Gguf::Entry> tensors;

private:
  std::uint64_t number(int bytes, std::string_view what) { return file_.read_little_endian(bytes, what); }

  std::uint64_t count(std::string_view what) {
    const std::uint64_t claimed = number(8, "a count");
    if (claimed > file_.remaining())
      file_.refuse("is cut short: it claims {} {}, and {} bytes are left", claimed, what, file_.remaining());
    if ((items_ += claimed) > max_gguf_items)
      file_.refuse("its header has more than {} items", max_gguf_items);
    return claimed;
  }

  std::string text(std::string_view what) {
    const std::uint64_t length = number(8, what);
    file_.require(length, what);
    if (file_.position() + length > max_gguf_header)
      file_.refuse("its header is longer than {} bytes", max_gguf_header);
    return file_.read_text(length, what);
  }

  GgufValue value(std::uint64_t type, int depth) {
    const auto bits = [&](int bytes) { return number(bytes, "a value"); };
    switch (type) {
      case 0: return std::int64_t(bits(1));
      case 1: return std::int64_t{static_cast<std::int8_t>(bits(1))};
      case 2: return std::int64_t(bits(2));
      case 3: return std::int64_t{static_cast<std::int16_t>(bits(2))};
      case 4: return std::int64_t(bits(4));
      case 5: return std::int64_t{static_cast<std::int32_t>(bits(4))};
      case 6: return double{std::bit_cast<float>(static_cast<std::uint32_t>(bits(4)))};
      case 7: return bits(1) != 0;
      case 8: return text("a string");
      case 9: return array(depth + 1);
      case 10: {
        const std::uint64_t large = bits(8);
        return large > INT64_MAX ? GgufValue(large) : GgufValue(std::int64_t(large));
      }
      case 11: return std::int64_t(bits(8));
      case 12: return std::bit_cast<double>(bits(8));
      default: file_.refuse("has a value of type {}, which is not known", type);
    }
  }

  std::vector<GgufValue> array(int depth) {
    if (depth > max_array_depth) file_.refuse("its arrays are nested more than {} deep", max_array_depth);
    const std::uint64_t type = number(4, "an array's type");
    std::vector<GgufValue> items;
    for (std::uint64_t left = count("items"); left > 0; --left) items.push_back(value(type, depth));
    return items;
  }

  void read_entry(const std::filesystem::path& path) {
    const std::string name = text("a tensor's name");
    const std::uint64_t rank = number(4, "a tensor's rank");
    if (rank > max_rank) file_.refuse("'{}' has {} dims, and the most is {}", name, rank, max_rank);
    std::vector<std::uint64_t> sizes(rank);
    for (std::size_t d = rank; d-- > 0;) sizes[d] = number(8, "a tensor's shape");
    Gguf::Entry entry = entry_of_type(number(4, "a tensor's type"));
    entry.shape = io::checked_shape(file_, sizes, DType::u8);
    entry.file = std::filesystem::absolute(path);
    entry.offset = number(8, "a tensor's offset");
    if (!tensors.emplace(name, std::move(entry)).second) file_.refuse("has the tensor '{}' twice", name);
  }

  /// No two may overlap, so that the tensors take no more memory than the file has bytes.
  void place_tensors() {
    const std::int64_t alignment = integer("general.alignment", 32, 1, 1 << 30);
    const std::uint64_t start = round_up<std::uint64_t>(file_.position(), alignment);
    const std::uint64_t room = file_.remaining() - std::min(start - file_.position(), file_.remaining());
    std::map<std::uint64_t, std::uint64_t> ends;
    for (auto& [name, entry] : tensors) {
      const std::uint64_t size = entry.can_load ? io::stored_size(stored_array(file_, name, entry)) : 0;
      if (entry.offset > room || size > room - entry.offset)
        file_.refuse("is cut short: '{}' takes {} bytes from byte {} of the data, which has {}", name, size,
                     entry.offset, room);
      const auto next = ends.lower_bound(entry.offset);
      const bool overlaps = (next != ends.end() && next->first < entry.offset + size) ||
                            (next != ends.begin() && std::prev(next)->second > entry.offset);
      if (size > 0 && overlaps) file_.refuse("'{}' overlaps another tensor", name);
      if (size > 0) ends.emplace(entry.offset, entry.offset + size);
      entry.offset += start;
    }
  }

  io::InputFile file_;
  std::uint64_t items_ = 0;
};

}  // namespace

Gguf::Gguf(const std::filesystem::path& path) : path_(path) {
  GgufHeader first(path);
  const std::int64_t parts = first.integer("split.count", 1, 0, 99999);
  const auto ending = [&](std::int64_t part) { return formatted("-{:05}-of-{:05}.gguf", part, parts); };
  std::string stem = platform::utf8_text(path.filename());
  if (parts > 1 && (first.integer("split.no", 0, 0, parts) != 0 || !stem.ends_with(ending(1))))
    first.file().refuse("is one of {} parts: open the first, whose name must end in {}", parts, ending(1));
  metadata = std::move(first.metadata);
  tensors = std::move(first.tensors);
  for (std::int64_t part = 2; part <= parts; ++part) {
    GgufHeader next(path.parent_path() /
                    platform::utf8_path(stem.substr(0, stem.size() - ending(1).size()) + ending(part)));
    tensors.merge(next.tensors);
    if (!next.tensors.empty())
      next.file().refuse("an earlier part has '{}' too", next.tensors.begin()->first);
  }
}

std::variant<Tensor, QuantizedTensor> Gguf::load(const std::string& name, Device device) const {
  const auto found = tensors.find(name);
  if (found == tensors.end()) fail(ErrorCode::bad_file, "{}: has no tensor '{}'", path_, name);
  const Entry& entry = found->second;
  if (!entry.can_load)
    fail(ErrorCode::unsupported_dtype, "{}: '{}' is {}, which no block format decodes", path_, name,
         entry.type);
  io::InputFile file(entry.file);
  const io::StoredArray array = stored_array(file, name, entry);
  if (io::stored_size(array) > 0) file.require(entry.offset, "the data"), file.seek(entry.offset);
  const Tensor stored = io::read_array(file, array).to(device);
  if (plain_dtype(entry.type)) return stored;
  return QuantizedTensor{stored, entry.type};
}

}  // namespace kernelry
