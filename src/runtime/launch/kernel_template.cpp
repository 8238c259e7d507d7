#include "runtime/launch/kernel_template.hpp"

#include <algorithm>

#include "compiler/dialect.hpp"
#include "core/embedded.hpp"
#include "core/format.hpp"
#include "runtime/launch/kernel_state.hpp"

namespace kernelry {
namespace {

constinit std::atomic<const KernelTemplate::State*> newest = nullptr;

void define(Defines& defines, const KernelTemplate::Constant& constant, std::int64_t value) {
  if (constant.is_presence) {
    if (value == 0) defines[dialect::absence_define(constant.name)] = "1";
    return;
  }
  if (constant.is_dtype && value == KernelTemplate::own_dtype) {
    defines[constant.name] = "T", defines[constant.name + "_VALUE"] = "real";
    return;
  }
  const auto dtype = static_cast<DType>(value);
  defines[constant.name] = constant.is_dtype ? std::string(to_string(dtype)) : std::to_string(value);
  if (constant.is_dtype) defines[constant.name + "_VALUE"] = to_string(widened(dtype));
}

}  // namespace

KernelTemplate::KernelTemplate(Description description) : state_(new State(std::move(description))) {}

KernelTemplate::~KernelTemplate() {
  if (description().module.empty()) delete state_;
}

const KernelTemplate::Description& KernelTemplate::description() const { return state_->description; }

const Kernel& KernelTemplate::get(Device device, DType dtype, Dim3 workgroup_size,
                                  std::span<const std::int64_t> values) const {
  return state_->get(device, dtype, workgroup_size, values);
}

KernelTemplate::State::State(Description given) : description(std::move(given)), next_(newest) {
  while (!description.module.empty() && !newest.compare_exchange_weak(next_, this)) {
  }
}

KernelTemplate::State::~State() { kernels_.clear(); }

const KernelTemplate::State* KernelTemplate::State::first() { return newest; }

KernelId KernelTemplate::State::id(DType dtype) const {
  return {description.module, description.operation, dtype, description.variant};
}

KernelSource KernelTemplate::State::source() const {
  const bool is_embedded = description.source.empty();
  KernelSource source{
      .source = is_embedded ? formatted("#include \"{}\"\n", description.file) : description.source,
      .entry_point = description.entry_point,
      .workgroup_size = description.workgroup_size,
      .uses_tensor_cores = description.uses_tensor_cores,
      .parameters = description.parameters,
      .defines = description.defines};
  source.headers = description.headers;
  source.file_name = !is_embedded && !description.file.empty() ? description.file
                     : description.module.empty()
                         ? description.operation
                         : formatted("{}_{}", description.module, description.operation);
  if (!source.parameters.empty()) {
    const EmbeddedFile* file = find_embedded(description.file);
    if (is_embedded && file != nullptr) source.source = file->text;
    source.language = description.file.ends_with(".cu") ? Language::cuda : Language::glsl;
  }
  for (const Constant& constant : description.constants)
    define(source.defines, constant, constant.default_value);
  return source;
}

KernelTemplate::State::Values KernelTemplate::State::with_defaults(
    std::span<const std::int64_t> values) const {
  const std::vector<Constant>& constants = description.constants;
  if (values.size() > constants.size() || constants.size() > max_constants) {
    fail(ErrorCode::invalid_argument, "{}: {} values for {} constants, of {} at most", description.operation,
         values.size(), constants.size(), max_constants);
  }
  Values all{};
  for (std::size_t i = 0; i < constants.size(); ++i) {
    all[i] = i < values.size() ? values[i] : constants[i].default_value;
  }
  return all;
}

std::uint64_t KernelTemplate::State::hash(DType dtype, const Values& values) const {
  auto hash = static_cast<std::uint64_t>(dtype);
  for (std::size_t i = 0; i < description.constants.size(); ++i) hash = hash_combine(hash * 31, values[i]);
  return hash;
}

Defines KernelTemplate::State::defines_for(DType dtype, const Values& values) const {
  const std::vector<DType>& dtypes = description.dtypes;
  if (std::find(dtypes.begin(), dtypes.end(), dtype) == dtypes.end()) {
    fail(ErrorCode::unsupported_dtype, "{}: there is no kernel for {}, only for {}", description.operation,
         dtype, joined(dtypes));
  }
  Defines defines = description.defines;
  for (std::size_t i = 0; i < description.constants.size(); ++i) {
    define(defines, description.constants[i], values[i]);
  }
  return defines;
}

const Kernel& KernelTemplate::State::get(Device device, DType dtype, Dim3 workgroup_size,
                                         std::span<const std::int64_t> values) const {
  const KernelKey key{device, dtype, workgroup_size, with_defaults(values)};
  const std::uint64_t key_hash = hash_combine(hash(dtype, key.values), workgroup_size.x);
  if (const Kernel* known = kernels_.find(key_hash, key)) return *known;
  const KernelOptions options{defines_for(dtype, key.values), workgroup_size};
  if (!description.module.empty()) return kernels_.add(key_hash, key, get_kernel(id(dtype), device, options));
  KernelSource text = source();
  text.defines = options.defines;
  text.workgroup_size = workgroup_size;
  return kernels_.add(key_hash, key, detail::KernelState::make(description.operation, text, device, dtype));
}

}  // namespace kernelry
