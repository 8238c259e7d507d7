#include "runtime/launch/builtin_kernel.hpp"

#include <algorithm>

#include "compiler/interpreter/interpreter.hpp"
#include "core/embedded.hpp"
#include "core/format.hpp"

namespace kernelry {
namespace {

constinit std::atomic<const BuiltinKernel*> newest = nullptr;

}  // namespace

struct BuiltinKernel::Function {
  std::string name;
  dialect::HostFunction code;
};

BuiltinKernel::BuiltinKernel(Description description)
    : description_(*new Description(std::move(description))), next_(newest) {
  while (!description_.module.empty() && !newest.compare_exchange_weak(next_, this)) {
  }
}

BuiltinKernel::~BuiltinKernel() {
  if (!description_.module.empty()) return;
  kernels_.clear();
  functions_.for_each([](const FunctionKey&, const Function* function) { delete function; });
  functions_.clear();
  delete &description_;
}

const BuiltinKernel* BuiltinKernel::first() { return newest; }

KernelId BuiltinKernel::id(DType dtype) const {
  return {description_.module, description_.operation, dtype, description_.variant};
}

KernelSource BuiltinKernel::source() const {
  KernelSource source{.source = formatted("#include \"{}\"\n", description_.file),
                      .entry_point = description_.entry_point,
                      .workgroup_size = description_.workgroup_size,
                      .uses_tensor_cores = description_.uses_tensor_cores,
                      .parameters = description_.parameters,
                      .defines = description_.defines,
                      .file_name = formatted("{}_{}", description_.module, description_.operation)};
  if (!source.parameters.empty()) {
    source.source = find_embedded(description_.file)->text;
    source.language = description_.file.ends_with(".cu") ? Language::cuda : Language::glsl;
  }
  for (const Constant& constant : description_.constants) {
    source.defines[constant.name] = std::to_string(constant.default_value);
  }
  return source;
}

BuiltinKernel::Values BuiltinKernel::with_defaults(std::span<const std::int64_t> values) const {
  const std::vector<Constant>& constants = description_.constants;
  if (values.size() > constants.size() || constants.size() > max_constants) {
    fail(ErrorCode::invalid_argument, "{}: {} values for {} constants, of {} at most", description_.operation,
         values.size(), constants.size(), max_constants);
  }
  Values all{};
  for (std::size_t i = 0; i < constants.size(); ++i) {
    all[i] = i < values.size() ? values[i] : constants[i].default_value;
  }
  return all;
}

std::uint64_t BuiltinKernel::hash(DType dtype, const Values& values) const {
  auto hash = static_cast<std::uint64_t>(dtype);
  for (std::size_t i = 0; i < description_.constants.size(); ++i) hash = hash_combine(hash * 31, values[i]);
  return hash;
}

Defines BuiltinKernel::defines_for(DType dtype, const Values& values) const {
  const std::vector<DType>& dtypes = description_.dtypes;
  if (std::find(dtypes.begin(), dtypes.end(), dtype) == dtypes.end()) {
    fail(ErrorCode::unsupported_dtype, "{}: there is no kernel for {}, only for {}", description_.operation,
         dtype, joined(dtypes));
  }
  Defines defines = description_.defines;
  for (std::size_t i = 0; i < description_.constants.size(); ++i) {
    defines[description_.constants[i].name] = std::to_string(values[i]);
  }
  return defines;
}

const Kernel& BuiltinKernel::get(Device device, DType dtype, Dim3 workgroup_size,
                                 std::span<const std::int64_t> values) const {
  const KernelKey key{device, dtype, workgroup_size, with_defaults(values)};
  const std::uint64_t key_hash = hash_combine(hash(dtype, key.values), workgroup_size.x);
  if (const Kernel* known = kernels_.find(key_hash, key)) return *known;
  const KernelOptions options{defines_for(dtype, key.values), workgroup_size};
  if (!description_.module.empty())
    return kernels_.add(key_hash, key, get_kernel(id(dtype), device, options));
  KernelSource text = source();
  text.defines = options.defines;
  text.workgroup_size = workgroup_size;
  return kernels_.add(key_hash, key, text, device, dtype);
}

const dialect::HostFunction& BuiltinKernel::host_function(std::string_view name, DType dtype,
                                                          std::initializer_list<std::int64_t> values) const {
  FunctionKey key{name, dtype, with_defaults(std::span(values.begin(), values.size()))};
  const std::uint64_t key_hash = hash(dtype, key.values);
  if (const auto* known = functions_.find(key_hash, key)) return (*known)->code;

  KernelSource text = source();
  text.entry_point = name;
  text.defines = defines_for(dtype, key.values);
  auto function = std::make_unique<const Function>(Function{text.entry_point, {text, dtype}});
  key.name = function->name;
  const Function* kept = functions_.add(key_hash, key, function.get());
  return (kept == function.get() ? function.release() : kept)->code;
}

}  // namespace kernelry
