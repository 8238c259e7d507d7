// NumPy's format: a magic string, a version, a Python dict that describes the array, and its bytes.
#include <algorithm>
#include <charconv>
#include <optional>
#include <vector>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/io.hpp>

#include "io/elements.hpp"

namespace kernelry {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::uint64_t max_header_size = 1 << 20;

/// Without the byte order, as "f4".
std::string npy_name(const DTypeInfo& info) {
  return formatted("{}{}", static_cast<char>(info.kind), info.size);
}

struct Header {
  io::StoredArray array;
  bool fortran_order = false;
};

class HeaderParser {
public:
  HeaderParser(const io::InputFile& file, std::string_view text) : file_(file), rest_(text) {}

  Header parse() {
    Header header;
    std::vector<std::string_view> keys;
    std::vector<std::uint64_t> sizes;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = keys.emplace_back(quoted());
      if (std::count(keys.begin(), keys.end(), key) > 1) file_.refuse("its header has '{}' twice", key);
      expect(":");
      if (key == "descr") {
        element_type(header.array);
      } else if (key == "shape") {
        sizes = shape();
      } else if (key == "fortran_order") {
        header.fortran_order = accept("True");
        if (!header.fortran_order) expect("False");
      } else {
        file_.refuse("its header has the unknown key '{}'", key);
      }
      if (!next_is("}")) expect(",");
    }
    if (keys.size() != 3) file_.refuse("its header lacks descr, fortran_order or shape");
    header.array.shape = io::checked_shape(file_, sizes, header.array.dtype);
    return header;
  }

private:
  bool next_is(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_.starts_with(token);
  }

  bool accept(std::string_view token) {
    if (!next_is(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) file_.refuse("its header is malformed: expected {}", token);
  }

  std::string_view quoted() {
    const std::string_view quote = next_is("\"") ? "\"" : "'";
    expect(quote);
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect(quote);
    return text;
  }

  void element_type(io::StoredArray& array) {
    if (next_is("[")) file_.refuse("it holds a structured array, which no tensor can");
    const std::string_view description = quoted();
    const std::string_view name = description.substr(description.find_first_of("<>|=") == 0 ? 1 : 0);
    if (name.starts_with('O')) file_.refuse("it holds an object array, which is a pickle");
    array.big_endian = description.starts_with('>');
    const auto found = std::find_if(dtype_table.begin(), dtype_table.end(), [&](const DTypeInfo& info) {
      return info.in_numpy && npy_name(info) == name;
    });
    if (found == dtype_table.end()) file_.refuse("no dtype holds its elements, which are '{}'", description);
    array.dtype = found->dtype;
  }

  std::vector<std::uint64_t> shape() {
    std::vector<std::uint64_t> sizes;
    expect("(");
    while (!accept(")")) {
      const auto [end, error] =
          std::from_chars(rest_.data(), rest_.data() + rest_.size(), sizes.emplace_back());
      if (error != std::errc()) file_.refuse("its header is malformed: expected a size");
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // as Python 2 wrote long integers
      if (!next_is(")")) expect(",");
    }
    return sizes;
  }

  const io::InputFile& file_;
  std::string_view rest_;
};

Header read_header(io::InputFile& file) {
  if (file.remaining() < magic.size() || file.read_text(magic.size(), "the magic") != magic) {
    file.refuse("is not a .npy file");
  }
  const std::uint64_t version = file.read_little_endian(2, "the version");
  if (version < 1 || version > 3) file.refuse("version {}.{} is not known", version & 0xff, version >> 8);
  const std::uint64_t size = file.read_little_endian(version == 1 ? 2 : 4, "the header's length");
  if (size > max_header_size)
    file.refuse("its header has {} bytes, and the most is {}", size, max_header_size);
  return HeaderParser(file, file.read_text(size, "the header")).parse();
}

}  // namespace

Tensor load_npy(const std::filesystem::path& path) {
  io::InputFile file(path);
  Header header = read_header(file);
  if (!header.fortran_order) return io::read_array(file, header.array);

  std::reverse(header.array.shape.begin(), header.array.shape.end());
  Shape dims;
  for (int d = header.array.shape.size() - 1; d >= 0; --d) dims.push_back(d);
  return io::read_array(file, header.array).permute(dims).contiguous();
}

void save_npy(const std::filesystem::path& path, const Tensor& tensor) {
  FileSet files;
  files.add_npy(path, tensor);
  files.commit();
}

void FileSet::add_npy(const std::filesystem::path& path, const Tensor& tensor) {
  const DTypeInfo& info = dtype_info(tensor.dtype());
  if (!info.in_numpy) {
    fail(ErrorCode::unsupported_dtype, "{}: .npy has no {}: use safetensors, or `cast` to f32", path,
         tensor.dtype());
  }
  std::string header = formatted("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 item_size(tensor.dtype()) == 1 ? '|' : '<', npy_name(info),
                                 joined(tensor.shape()), tensor.rank() == 1 ? "," : "");
  const std::size_t preamble = magic.size() + 4;
  header.resize(round_up(preamble + header.size() + 1, 64) - preamble, ' ');
  header.back() = '\n';

  auto file = std::make_unique<io::OutputFile>(path);
  file->write(magic);
  file->write("\x01\x00"sv);
  file->write_little_endian(header.size(), 2);
  file->write(header);
  io::write_array(*file, tensor);
  keep(std::move(file));
}

}  // namespace kernelry
