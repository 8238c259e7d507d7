// What a device multiplies tiles with.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include <kernelry/dtype.hpp>

namespace kernelry {

/// One instruction adds an [m, k] by [k, n] product to [m, n] sums. All are 0 where there is none.
struct MatrixShape {
  std::uint8_t m = 0;
  std::uint8_t n = 0;
  std::uint8_t k = 0;

  explicit constexpr operator bool() const { return m != 0; }
  friend bool operator==(const MatrixShape&, const MatrixShape&) = default;
};

struct MatrixUnit {
  /// Each has a file in compiler/library/tiles. A device with wgmma has mma.sync too.
  enum class Kind : std::uint8_t { fma, mma_sync, wgmma, rdna3, rdna4, cdna, cooperative };

  Kind kind = Kind::fma;
  /// By the operands' dtype, where f32 stands for TF32. The sums have that dtype widened.
  std::array<MatrixShape, all_dtypes.size()> shapes{};

  constexpr MatrixShape& operator[](DType dtype) { return shapes[static_cast<std::size_t>(dtype)]; }
  constexpr MatrixShape operator[](DType dtype) const { return shapes[static_cast<std::size_t>(dtype)]; }
  friend bool operator==(const MatrixUnit&, const MatrixUnit&) = default;
};

/// For a compute capability, given as 90 for 9.0. Two instructions of 8 columns count as one of 16.
constexpr MatrixUnit nvidia_matrix_unit(int capability, bool has_wgmma = false) {
  if (capability < 80) return {};
  MatrixUnit unit{has_wgmma ? MatrixUnit::Kind::wgmma : MatrixUnit::Kind::mma_sync};
  unit[DType::f16] = unit[DType::bf16] = {16, 16, 16};
  unit[DType::f32] = {16, 16, 8};
  unit[DType::i8] = {16, 16, 32};
  if (capability >= 90) unit[DType::f64] = {16, 16, 8};
  if (capability >= 89) unit[DType::f8e4m3] = unit[DType::f8e5m2] = {16, 16, 32};
  return unit;
}

/// For an architecture such as "gfx1100" or "gfx942:xnack-".
constexpr MatrixUnit amd_matrix_unit(std::string_view architecture, int wavefront) {
  using enum MatrixUnit::Kind;
  const std::string_view name = architecture.substr(0, architecture.find(':'));
  const bool is_cdna3 = name.starts_with("gfx94") || name == "gfx950";
  MatrixUnit unit;
  if (wavefront == 32 && name.starts_with("gfx11")) unit.kind = rdna3;
  if (wavefront == 32 && name.starts_with("gfx120")) unit.kind = rdna4;
  if (is_cdna3 || name == "gfx90a") unit.kind = cdna;
  if (unit.kind == fma) return unit;
  unit[DType::f16] = unit[DType::bf16] = {16, 16, 16};
  if (unit.kind != cdna) unit[DType::i8] = {16, 16, 16};
  if (is_cdna3) unit[DType::i8] = {16, 16, 32};
  return unit;
}

}  // namespace kernelry
