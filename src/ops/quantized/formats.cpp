#include <kernelry/extend/block_format.hpp>

#include <algorithm>
#include <deque>
#include <mutex>

#include <kernelry/dtype.hpp>
#include <kernelry/error.hpp>
#include <kernelry/extend/message.hpp>

namespace kernelry {
namespace {

constexpr std::int64_t largest_block = 1 << 16;

struct Formats {
  static Formats& all() {
    constexpr const char* source = "#include \"ops/quantized/formats.kr\"";
    static Formats& formats = *new Formats{{{"q4_0", 32, 18, source, true, 2},
                                            {"q5_0", 32, 22, source, false, 6},
                                            {"q8_0", 32, 34, source, true, 8},
                                            {"q4_k", 256, 144, source, false, 12},
                                            {"q5_k", 256, 176, source, false, 13},
                                            {"q6_k", 256, 210, source, false, 14},
                                            {"tq2_0", 256, 66, source, true, 35},
                                            {"mxfp4", 32, 17, source, false, 39}}};
    return formats;
  }

  const BlockFormat* find(const auto& value, auto field) const {
    const auto found = std::ranges::find(list, value, field);
    return found == list.end() ? nullptr : &*found;
  }

  std::deque<BlockFormat> list;
  std::mutex mutex;
};

bool is_identifier(std::string_view name) {
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !name.empty() && std::isalpha(static_cast<unsigned char>(name[0])) != 0 &&
         std::ranges::all_of(name, is_allowed);
}

}  // namespace

const BlockFormat& add_block_format(BlockFormat format) {
  const auto require = [&](bool holds, std::string_view why) {
    if (!holds)
      throw Error(ErrorCode::invalid_argument, message("block format '{}': {}", {format.name, why}));
  };
  require(is_identifier(format.name), "its name must be that of a function");
  require(format.weights > 0 && format.weights % 32 == 0 && format.bytes > 0 &&
              std::max(format.weights, format.bytes) <= largest_block,
          "a block must have a multiple of 32 weights and some bytes, and 65536 of each at most");
  require(std::ranges::none_of(all_dtypes, [&](DType dtype) { return to_string(dtype) == format.name; }),
          "its name is a dtype's");
  Formats& formats = Formats::all();
  const std::lock_guard lock(formats.mutex);
  require(formats.find(format.name, &BlockFormat::name) == nullptr, "its name is taken");
  require(!format.gguf_type || formats.find(format.gguf_type, &BlockFormat::gguf_type) == nullptr,
          "its GGUF type is taken");
  return formats.list.emplace_back(std::move(format));
}

const BlockFormat& find_block_format(std::string_view name) {
  Formats& formats = Formats::all();
  const std::lock_guard lock(formats.mutex);
  if (const BlockFormat* format = formats.find(name, &BlockFormat::name)) return *format;
  std::string names;
  for (const BlockFormat& format : formats.list) names += (names.empty() ? "" : ", ") + format.name;
  throw Error(ErrorCode::invalid_argument,
              message("no block format is named '{}': there are {}", {name, names}));
}

const BlockFormat* block_format_of(std::uint32_t gguf_type) {
  Formats& formats = Formats::all();
  const std::lock_guard lock(formats.mutex);
  return formats.find(gguf_type, &BlockFormat::gguf_type);
}

}  // namespace kernelry
