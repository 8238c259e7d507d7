#include <algorithm>
#include <utility>

#include <kernelry/extend/views.hpp>

#include "backends/lowering.hpp"
#include "core/format.hpp"
#include "runtime/graph/recording.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "runtime/launch/kernel_tags.hpp"

namespace kernelry {
namespace detail {
namespace {

constexpr std::int64_t longest_workgroup_side = 1 << 20;

void check_fit(const KernelSource& source, const DeviceState& device) {
  const backend::Device& driver = device.driver();
  const std::vector<Language>& languages = driver.limits.languages;
  if (source.language != Language::portable &&
      std::find(languages.begin(), languages.end(), source.language) == languages.end()) {
    fail(ErrorCode::backend_not_supported, "{} does not run {} sources", device.name(), source.language);
  }
  if (source.uses_tensor_cores && !driver.properties.has_tensor_cores) {
    fail(ErrorCode::backend_not_supported, "the kernel uses tensor cores, which {} lacks", device.name());
  }
  const auto shared_memory =
      static_cast<std::uint32_t>(std::min<std::size_t>(source.shared_memory, UINT32_MAX));
  backend::check_requirements({.workgroup_size = source.workgroup_size, .shared_memory = shared_memory},
                              driver.properties);
}

/// Copies of what borrowed arguments point to.
struct KeptArguments {
  explicit KeptArguments(std::span<const KernelArgument> borrowed)
      : arguments(borrowed.begin(), borrowed.end()) {
    for (auto& [value] : arguments) {
      if (const auto* tensor = std::get_if<const Tensor*>(&value)) value = &tensors.emplace_back(**tensor);
      if (auto* list = std::get_if<std::span<const Scalar>>(&value))
        *list = lists.emplace_back(list->begin(), list->end());
      if (auto* bytes = std::get_if<std::span<const std::byte>>(&value))
        *bytes = objects.emplace_back(bytes->begin(), bytes->end());
    }
  }

  std::vector<KernelArgument> arguments;
  std::list<Tensor> tensors;
  std::list<std::vector<Scalar>> lists;
  std::list<std::vector<std::byte>> objects;
};

}  // namespace

void validate(const KernelSource& source) {
  const Dim3 size = source.workgroup_size;
  if (std::min({size.x, size.y, size.z}) < 1 || std::max({size.x, size.y, size.z}) > longest_workgroup_side) {
    fail(ErrorCode::invalid_argument, "a workgroup cannot be {} x {} x {} threads", size.x, size.y, size.z);
  }
  const Language language = source.language;
  const bool finds_entry =
      language == Language::portable || language == Language::glsl || language == Language::spirv;
  if (!finds_entry && source.entry_point.empty()) {
    fail(ErrorCode::invalid_argument, "a {} source needs an entry_point", language);
  }
}

KernelState::KernelState(std::string name, KernelSource source, Device device, DType dtype)
    : name_(std::move(name)), source_(std::move(source)), device_(DeviceState::of(device)), dtype_(dtype) {}

Kernel KernelState::make(const std::string& name, const KernelSource& source, Device device, DType dtype) {
  std::shared_ptr<KernelState> state(new KernelState(name, source, device, dtype));
  Signature signature;
  try {
    checked_numel({}, dtype);
    validate(source);
    check_fit(source, state->device_);
    signature = state->compile_default(name.empty() ? backend::display_name(source) : name);
  } catch (const Error& error) {
    if (name.empty()) throw;
    fail(error.code(), "{}: {}", name, error.what());
  }
  if (name.empty()) state->name_ = signature.name.empty() ? backend::display_name(source) : signature.name;
  state->tag_ = tag_of(state->name_);
  // A shader states its own size.
  if (source.language != Language::portable) state->source_.workgroup_size = signature.workgroup_size;
  if (std::ranges::any_of(signature.parameters, &Parameter::is_open))
    state->open_parameters_ = signature.parameters;
  return Kernel(std::move(state));
}

Kernel KernelState::make(const std::string& name, const HostForm& function, const KernelSource& source,
                         DType dtype) {
  std::shared_ptr<KernelState> state(new KernelState(name, source, Device::cpu(), dtype));
  state->function_ = function;
  try {
    validate(source);
    const dialect::Specialization specialization{dtype, false, state->device_.driver().target};
    if (source.language == Language::portable && !source.source.empty()) {
      state->function_signature_ = dialect::translate(source, specialization).signature;
    } else if (!source.parameters.empty()) {
      state->function_signature_ = dialect::native_signature(source, specialization);
    }
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", name, error.what());
  }
  return Kernel(std::move(state));
}

const Program& KernelState::wide_program() const {
  const std::lock_guard lock(wide_mutex_);
  if (!wide_program_) wide_program_ = find_program(device_, {source_, dtype_, true, name_});
  return wide_program_;
}

}  // namespace detail

Kernel::Kernel(const KernelSource& source, Device device, DType dtype)
    : Kernel(detail::KernelState::make({}, source, device, dtype)) {}

Device Kernel::device() const { return state_->device().handle(); }
Dim3 Kernel::workgroup_size() const { return state_->workgroup_size(); }

void Kernel::launch(const LaunchConfig& config, std::span<const KernelArgument> arguments) const {
  if (!state_->is_host_code()) return state_->launch(config, arguments);
  detail::HostStep step(device());
  if (!detail::HostStep::defers_code(device())) return state_->launch(config, arguments);
  if (!step.needs_repeating()) return;
  const auto kept = std::make_shared<const detail::KeptArguments>(arguments);
  step.repeat_by([state = state_, config, kept] { state->launch(config, kept->arguments); });
}

const Tensor& HostCall::tensor(std::size_t position) const {
  const auto* tensor =
      position < arguments_.size() ? std::get_if<const Tensor*>(&arguments_[position].value) : nullptr;
  if (!tensor) fail(ErrorCode::invalid_argument, "argument {} must be a tensor", position);
  return **tensor;
}

void HostCall::require_integer(std::size_t position, std::int64_t least, std::uint64_t most) const {
  const auto check = [&]<class Value>(Value value) {
    if constexpr (std::is_integral_v<Value>) {
      if (std::cmp_greater_equal(value, least) && std::cmp_less_equal(value, most)) return;
    }
    fail(ErrorCode::invalid_argument, "argument {} is {}, and must be an integer from {} to {}", position,
         value, least, most);
  };
  std::visit(check, scalar(position).value);
}

const Scalar& HostCall::scalar(std::size_t position) const {
  const auto* number =
      position < arguments_.size() ? std::get_if<Scalar>(&arguments_[position].value) : nullptr;
  if (!number) fail(ErrorCode::invalid_argument, "argument {} must be a number", position);
  return *number;
}

}  // namespace kernelry
