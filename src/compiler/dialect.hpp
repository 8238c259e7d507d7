// The portable dialect's door. A fault in a source is compile_failed, with file:line:column.
#pragma once

#include <string>
#include <vector>

#include <kernelry/source.hpp>

#include "core/signature.hpp"

namespace kernelry::dialect {

/// What a source is specialized on, beside its own defines and workgroup size.
struct Specialization {
  /// What `T` stands for.
  DType dtype = DType::f32;
  /// Whether index_t has 64 bits.
  bool wide_index = false;
  Target target;
};

struct Translation {
  /// In the target's language, with nothing left to include or define.
  std::string text;
  Signature signature;
};

/// Checks a portable source, and prints its entry point for the target.
Translation translate(const KernelSource& source, const Specialization& specialization);

/// The IR after one stage, which is "parse", a pass of the target's or "last"; or after each, for "all".
std::string ir_text(const KernelSource& source, const Specialization& specialization, std::string_view after);

/// The defines that specialize a kernel for one of its buffers. Without them, an `auto` buffer holds `T`, and
/// an optional one is present.
inline std::string dtype_define(std::string_view buffer) { return "KR_DTYPE_" + std::string(buffer); }
inline std::string absence_define(std::string_view buffer) { return "KR_ABSENT_" + std::string(buffer); }

/// The define that gives a view one of these orders. Without it, it has the first.
inline std::string order_define(std::string_view buffer) { return "KR_ORDER_" + std::string(buffer); }
inline constexpr std::array<std::string_view, 3> order_names{"ROW_MAJOR", "COLUMN_MAJOR", "ANY_ORDER"};

/// The signature of a native source, from its `parameters`.
Signature native_signature(const KernelSource& source, const Specialization& specialization);

/// The parameters of a portable kernel, whose body is not read.
Signature declared_signature(const KernelSource& source, const Specialization& specialization);

/// The names of a portable source's kernels.
std::vector<std::string> entry_points(const KernelSource& source, DType dtype);

/// The position of the first buffer of `T`, and of an optional one only if all are. It reads only tokens,
/// since a source need not check for every dtype.
std::optional<std::size_t> dtype_parameter(const KernelSource& source);

}  // namespace kernelry::dialect
