#pragma once

#include "compiler/passes/linkage.hpp"

namespace kernelry::dialect {

/// Fills the linkage's `constants` and `tables` with each long constant array that is indexed at run time.
void find_tables(Linkage& linkage);

/// Each scalar of a constant takes the bytes of a `Bits`.
void append_scalars(const Expr* known, std::string& bytes);
/// Those scalars, as the items of a C array.
std::string list_scalars(const std::string& bytes);

}  // namespace kernelry::dialect
