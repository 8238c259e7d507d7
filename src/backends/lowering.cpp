#include "backends/lowering.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"

namespace kernelry::backend {

Lowered lower(const KernelSource& source, const dialect::Specialization& specialization) {
  if (source.language != Language::portable) {
    // The vendors' compilers refuse the mark.
    KernelSource native = source;
    native.source = without_byte_order_mark(source.source);
    for (auto& [name, text] : native.headers) text = without_byte_order_mark(text);
    return {std::move(native), dialect::native_signature(source, specialization), false};
  }
  dialect::Translation translation = dialect::translate(source, specialization);
  const Language language = specialization.target.language;
  return {{.source = std::move(translation.text),
           .language = language,
           .entry_point = translation.signature.entry_point,
           .options = source.options,
           .file_name = formatted("{}.{}", display_name(source), language)},
          std::move(translation.signature),
          true};
}

Lowered lower(const KernelSource& source, DType dtype, bool wide_index, const Device& device) {
  Lowered lowered = lower(source, {dtype, wide_index, device.target});
  DeviceProperties properties = device.properties;
  if (lowered.signature.uses_tiles)
    properties.shared_memory = std::max<std::size_t>(properties.shared_memory, device.target.shared_memory);
  check_requirements(lowered.signature, properties);
  return lowered;
}

void check_requirements(const Signature& signature, const DeviceProperties& properties) {
  if (signature.workgroup_size.product() > properties.max_workgroup_size) {
    fail(ErrorCode::backend_not_supported, "the kernel has {} threads in a workgroup, and {} allows {}",
         signature.workgroup_size.product(), properties.name, properties.max_workgroup_size);
  }
  if (signature.shared_memory > properties.shared_memory) {
    fail(ErrorCode::backend_not_supported, "the kernel needs {} bytes of shared memory, and {} has {}",
         signature.shared_memory, properties.name, properties.shared_memory);
  }
  if (signature.uses_f64 && !properties.has_f64) {
    fail(ErrorCode::unsupported_dtype, "the kernel uses f64, which {} lacks", properties.name);
  }
}

bool includes_files(const KernelSource& source) {
  return std::any_of(source.options.begin(), source.options.end(), [](const std::string& option) {
    return option.starts_with("-I") || option.find(" -I") != std::string::npos ||
           option.find("-include") != std::string::npos;
  });
}

std::string display_name(const KernelSource& source) {
  if (!source.file_name.empty()) return source.file_name;
  return source.entry_point.empty() ? "kernel" : source.entry_point;
}

}  // namespace kernelry::backend
