#include "ops/quantized/block_kernels.hpp"

#include <map>
#include <mutex>

namespace kernelry {
namespace {

/// Those of weights.kr come first.
std::vector<KernelTemplate::Constant> with_units(std::vector<KernelTemplate::Constant> own = {}) {
  own.insert(own.begin(),
             {KernelTemplate::presence_of("w_units"), {"UNIT", static_cast<int>(DType::u16), true}});
  return own;
}

/// The format's source comes first, so that an error in it names the right line.
std::string source_of(const BlockFormat& format, std::string_view file) {
  return message(
      "{}\n#define WEIGHTS {}\n#define BLOCK_BYTES {}\n#define DECODE {}\n{}\n#include "
      "\"ops/quantized/{}\"\n",
      {format.source, format.weights, format.bytes, format.name,
       format.encodes ? "#define ENCODE encode_" + format.name : "", file});
}

KernelTemplate::Description describe_blocks(const BlockFormat& format, const std::string& module,
                                            const char* entry_point, std::string_view file,
                                            std::vector<KernelTemplate::Constant> constants = {}) {
  return {.module = module,
          .operation = entry_point,
          .file = format.name,
          .source = source_of(format, file),
          .entry_point = entry_point,
          .dtypes = quantized_dtypes.list(),
          .workgroup_size = {32},
          .constants = std::move(constants)};
}

// One format's kernels are registered, so that the tools which take every built-in kernel know them.
[[maybe_unused]] const BlockKernels& registered_kernels = BlockKernels::of(find_block_format("q4_0"));

}  // namespace

BlockKernels::BlockKernels(const BlockFormat& format, const std::string& module)
    : dequantize(describe_blocks(format, module, "dequantize", "conversions.kr",
                                 with_units({KernelTemplate::presence_of("index"), {"PACK", 1}}))),
      quantize(describe_blocks(format, module, "quantize", "conversions.kr", with_units({{"PACK", 1}}))),
      few_rows(describe_blocks(format, module, "multiply_few_rows", "few_rows.kr",
                               with_units({{"ROWS", 1}, {"COLUMNS", 2}}))),
      tiles({.module = module,
             .name = "multiply_tiles",
             .file = format.name,
             .source = source_of(format, "tiles.kr"),
             .constants = with_units(),
             .dtypes = quantized_dtypes}) {}

const BlockKernels& BlockKernels::of(const BlockFormat& format) {
  static std::mutex& mutex = *new std::mutex;
  static auto& made = *new std::map<const BlockFormat*, BlockKernels>;
  const std::lock_guard lock(mutex);
  return made.try_emplace(&format, format, format.name == "q4_0" ? "quantized" : "").first->second;
}

}  // namespace kernelry
