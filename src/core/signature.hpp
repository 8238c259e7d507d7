// How a kernel is called: what the dialect's front end tells the runtime.
//
// The parameters are laid out in one block, in order, by C's rules. A buffer's place there is 8 bytes
// that hold its memory's address plus the view's byte offset. Where memory has no address (OpenCL), that
// leaves the offset.
//
// A portable kernel's arguments are, in order:
//   1. on OpenCL and the CPU only: each buffer that is present, then the status buffer if the kernel has one;
//   2. the block, by value; or, if it is spilled, a buffer that holds it.
// A native kernel's arguments are its parameters, one by one.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <kernelry/dtype.hpp>
#include <kernelry/source.hpp>

#include "core/matrix_unit.hpp"

namespace kernelry {

/// The types that kernels compute in. A bool takes 4 bytes of a block.
enum class ScalarType : std::uint8_t { boolean, i32, u32, i64, u64, f32, f64 };

constexpr std::uint32_t size_of(ScalarType type) {
  return type == ScalarType::i64 || type == ScalarType::u64 || type == ScalarType::f64 ? 8 : 4;
}
constexpr bool is_floating(ScalarType type) { return type >= ScalarType::f32; }
constexpr bool is_signed(ScalarType type) { return type == ScalarType::i32 || type == ScalarType::i64; }

constexpr std::string_view to_string(ScalarType type) {
  constexpr std::array names{"bool", "i32", "u32", "i64", "u64", "f32", "f64"};
  return names[static_cast<std::size_t>(type)];
}

/// One number of a value parameter.
struct Field {
  ScalarType type;
  /// Declared as index_t: a value past 32 bits selects the wide program.
  bool is_index;
  /// In the block.
  std::uint32_t offset;
  /// In the caller's C++ object, where index_t is 8 bytes and bool is 1.
  std::uint32_t host_offset;
};

enum class Access : std::uint8_t { in, out, inout };

/// How the last two dims of a view lie. The first two promise whole, aligned packs of 16 bytes along one.
enum class Order : std::uint8_t { row_major, column_major, any };

struct Parameter {
  std::string name;
  /// Its place in the block.
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
  std::uint32_t alignment = 0;

  /// A value's numbers, in order. A buffer has none.
  std::vector<Field> fields;
  std::uint32_t host_size = 0;

  DType dtype = DType::f32;
  Access access = Access::in;
  /// Takes a view of any strides, where other buffers must be contiguous.
  bool strided = false;
  /// A launch compiles the kernel for what these two are given: a tensor or none, and its dtype.
  bool is_optional = false;
  bool takes_any_dtype = false;
  /// What the kernel's widest access needs of the view's address, in bytes.
  std::uint32_t address_alignment = 1;
  /// Where a buffer that is declared as `x[][]` takes its tensor's sizes, and then its strides. A launch
  /// compiles the kernel for its order too.
  std::vector<Field> dims;
  Order order = Order::row_major;

  bool is_buffer() const { return fields.empty(); }
  bool is_open() const { return is_optional || takes_any_dtype || !dims.empty(); }
  /// A buffer of u64 also takes the bits of an i64 tensor.
  bool takes(DType given) const {
    return given == dtype || takes_any_dtype || (dtype == DType::u64 && given == DType::i64);
  }
};

/// What `fail` leaves in a queue's status buffer, which starts as zeros. The first failure wins.
struct KernelStatus {
  std::uint32_t code;
  std::uint32_t tag;
  std::int64_t value;
  /// How much of the log that follows is taken. It is more than the log holds if a record was dropped.
  std::uint32_t printed_words;
};

/// The log holds a record for each `print`: its count of words, and then items. An item is a ScalarType and
/// the words of such a number, or `printed_text` plus a count of bytes and then those. A count of 0 ends it.
inline constexpr std::uint32_t print_log_words = 1 << 16;
inline constexpr std::uint32_t printed_text = 0x100;
inline constexpr std::size_t status_buffer_size =
    sizeof(KernelStatus) + sizeof(std::uint32_t) * print_log_words;

/// The status code of a kernel that ran past DeviceProperties::loop_limit. Others are ErrorCodes.
inline constexpr std::uint32_t loop_limit_status = 0x100;

struct Signature {
  using Offset = std::optional<std::uint32_t>;

  /// As the source calls the kernel, and as the compiled code does.
  std::string name;
  std::string entry_point;
  std::vector<Parameter> parameters;
  /// What the back end launches. A portable kernel's is flat, and its ids are derived.
  Dim3 workgroup_size;
  std::uint32_t shared_memory = 0;
  bool uses_f64 = false;
  bool uses_tiles = false;

  std::uint32_t block_size = 0;
  bool spilled = false;
  /// The block's last bytes, the same at every launch: tables that the code does not hold itself.
  std::string constants;

  // The places of what a launch adds to a portable kernel's block, where the kernel uses them.
  Offset status;                      // a buffer that holds a KernelStatus
  Offset tag;                         // u32: copied to KernelStatus::tag, to name the kernel
  std::array<Offset, 3> first_group;  // index_t: where this part of a split launch starts
  std::array<Offset, 3> group_count;  // index_t: of the whole launch
};

/// What the dialect must know of a device to write code for it.
struct Target {
  /// cuda, hip, opencl or glsl; portable for the CPU.
  Language language = Language::portable;
  /// A power of two. Vulkan pipelines must be made with this size, and with full subgroups where it
  /// divides the workgroup size. A kernel whose workgroup it does not divide sees subgroups of 1.
  int subgroup_size = 1;
  /// A larger block is spilled.
  std::uint32_t max_block_size = 128;
  /// As in DeviceProperties. Where it is not 0, every kernel has a status.
  std::int64_t loop_limit = 0;
  /// Allows inline PTX in OpenCL C, and the hardware's f16 rounding in GLSL.
  bool is_nvidia = false;
  /// CUDA and OpenCL: inline PTX may use the instructions of compute capability 8, tensor cores among them.
  bool is_ampere_or_later = false;
  /// GLSL: shaderBufferFloat32AtomicAdd is enabled.
  bool has_f32_atomic_add = false;
  /// GLSL: SignedZeroInfNanPreserve is supported for this type.
  bool preserves_special_f32 = false;
  bool preserves_special_f64 = false;
  /// GLSL: without these, an element of that size is moved as part of a word.
  bool has_8_bit_storage = true;
  bool has_16_bit_storage = true;
  /// As in DeviceProperties. A pipeline of tiles takes as many stages as fit.
  std::uint32_t shared_memory = 32 << 10;
  MatrixUnit matrix_unit;

  friend bool operator==(const Target&, const Target&) = default;
};

/// Whether a thread holds the elements of a fragment that PTX's mma gives it. Vulkan does not promise that,
/// so the runtime checks it.
constexpr bool has_ptx_layout(const Target& target, DType operand) {
  using enum MatrixUnit::Kind;
  const MatrixUnit& unit = target.matrix_unit;
  if (unit.kind != cooperative) return unit.kind == mma_sync || unit.kind == wgmma;
  return target.is_nvidia && item_size(operand) == 2 && unit[operand] == MatrixShape{16, 16, 16};
}

}  // namespace kernelry
