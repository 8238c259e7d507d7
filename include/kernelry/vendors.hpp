#pragma once

#include <string>
#include <vector>

#include <kernelry/export.hpp>

namespace kernelry {

/// An optional library of a GPU's maker. The struct only ever grows at its end.
struct VendorStatus {
  std::string name;
  /// These two are empty if it did not load.
  std::string version;
  std::string path;
  /// Why it is not used; empty if it may be.
  std::string problem;
};

/// Loads cuBLASLt and cuDNN unless the settings turn them off, and starts them on the first CUDA device.
KERNELRY_API std::vector<VendorStatus> vendor_statuses();

}  // namespace kernelry
