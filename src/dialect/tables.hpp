#pragma once

#include "dialect/linkage.hpp"

namespace kernelry::dialect {

/// Fills the linkage's `constants` and `tables` with each long constant array that is indexed at run time.
void find_tables(Linkage& linkage);

}  // namespace kernelry::dialect
