#pragma once

#include "dialect/linkage.hpp"

namespace kernelry::dialect {

/// Puts each long constant array that is indexed at run time at the end of the block, one scalar to 8 bytes.
/// This is for a driver that would compile a branch for every item.
void move_tables_to_block(Linkage& linkage);

}  // namespace kernelry::dialect
