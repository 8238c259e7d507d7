// A launch, from the caller's arguments to the back end's queue. The usual one takes no lock and no memory.
#include <algorithm>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/views.hpp>

#include "core/append_only_map.hpp"
#include "core/format.hpp"
#include "core/overflow.hpp"
#include "runtime/graph/recording.hpp"
#include "runtime/launch/arguments.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "runtime/launch/kernel_tags.hpp"
#include "runtime/memory/storage.hpp"
#include "runtime/trace/counters.hpp"
#include "runtime/trace/trace.hpp"

namespace kernelry::detail {
namespace {

struct Grid {
  Dim3 groups;
  std::int64_t threads;
};

Grid grid_of(const LaunchConfig& config, Dim3 workgroup) {
  const auto* items = std::get_if<Items>(&config.size);
  const Dim3 size = items ? items->count : std::get<Groups>(config.size).count;
  Grid grid{size, workgroup.product()};
  // A division is slow enough for a small call to feel.
  const auto groups = [](std::int64_t count, std::int64_t each) {
    return each == 1 ? count : ceil_div(count, each);
  };
  if (items)
    grid.groups = {groups(size.x, workgroup.x), groups(size.y, workgroup.y), groups(size.z, workgroup.z)};
  for (int axis = 0; axis < 3; ++axis) {
    if (size[axis] < 0 || multiply_overflows(grid.threads, grid.groups[axis], grid.threads)) {
      fail(ErrorCode::invalid_argument, "a launch cannot be {} x {} x {} {}", size.x, size.y, size.z,
           items ? "items" : "groups");
    }
  }
  return grid;
}

void check_native_options(const LaunchConfig& config, Dim3 groups, const backend::Kernel& program,
                          const DeviceState& device) {
  const Dim3 cluster = config.cluster_size;
  if (config.dynamic_shared_memory == 0 && cluster == Dim3{}) return;
  if (program.portable) {
    fail(ErrorCode::invalid_argument, "only a native kernel takes dynamic shared memory or a cluster size");
  }
  const std::size_t room = device.driver().properties.shared_memory - program.signature.shared_memory;
  if (config.dynamic_shared_memory > room) {
    fail(ErrorCode::invalid_argument,
         "{} bytes of dynamic shared memory were asked for, and {} has room for {}",
         config.dynamic_shared_memory, device.name(), room);
  }
  if (cluster != Dim3{} && !device.driver().limits.has_clusters) {
    fail(ErrorCode::backend_not_supported, "{} has no thread-block clusters", device.name());
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (cluster[axis] < 1 || groups[axis] % cluster[axis] != 0) {
      fail(ErrorCode::invalid_argument, "clusters of {} do not divide the {} groups along axis {}",
           cluster[axis], groups[axis], axis);
    }
  }
}

/// What a kernel writes carries the verdicts of what it reads, and its own. With no parameters to say
/// otherwise, it reads and writes every tensor.
void note_launch(std::span<const Parameter> parameters, std::span<const KernelArgument> arguments,
                 std::shared_ptr<Verdict> own = nullptr) {
  const auto for_each_storage = [&](Access ignored, const auto& visit) {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const auto* tensor = std::get_if<const Tensor*>(&arguments[i].value);
      if (tensor && **tensor && (parameters.empty() || parameters[i].access != ignored))
        visit(Storage::of(**tensor));
    }
  };
  Verdicts::List causes;
  for_each_storage(Access::out, [&](Storage& read) {
    if (read.verdicts().empty()) return;
    const Verdicts::List more = read.verdicts().list();
    causes.insert(causes.end(), more.begin(), more.end());
  });
  if (own) causes.push_back(std::move(own));
  for_each_storage(Access::in, [&](Storage& written) { written.note_write(causes); });
  counters.launches.fetch_add(1, std::memory_order_relaxed);
}

/// Null unless the argument is a tensor that is not contiguous, for a buffer that must be.
const Tensor* view_to_copy(const Parameter& parameter, const KernelArgument& argument) {
  const auto* tensor = std::get_if<const Tensor*>(&argument.value);
  return tensor && !parameter.strided && parameter.is_buffer() && **tensor && !(*tensor)->is_contiguous()
             ? *tensor
             : nullptr;
}

bool needs_copies(std::span<const Parameter> parameters, std::span<const KernelArgument> arguments) {
  for (std::size_t i = 0; i < parameters.size() && parameters.size() == arguments.size(); ++i) {
    if (view_to_copy(parameters[i], arguments[i]) != nullptr) return true;
  }
  return false;
}

void keep_for_graph(const QueueState& queue, const Program& program) {
  if (queue.recording()) return queue.recording()->keep(program);
  // Nothing tells when another library's graph ends.
  static constinit AppendOnlyMap<Program, bool> captured;
  if (queue.driver().is_captured()) captured.add(std::hash<Program>()(program) >> 4, program);
}

/// A copy of a view that starts where the API cannot bind a buffer.
struct AlignedCopy {
  std::shared_ptr<Storage> storage;
  backend::Region original;
  bool is_written;
};

std::vector<AlignedCopy> align_buffers(QueueState& queue, const Signature& signature,
                                       PackedArguments& packed) {
  std::vector<AlignedCopy> copies;
  const std::size_t alignment = queue.device().driver().limits.binding_alignment;
  if (alignment == 0) return copies;
  backend::Region* next = packed.buffers().data();
  for (const Parameter& parameter : signature.parameters) {
    if (!parameter.is_buffer()) continue;
    backend::Region& region = *next++;
    std::uint64_t first_element = 0;
    std::memcpy(&first_element, packed.block().data() + parameter.offset, sizeof first_element);
    if (first_element != region.memory->address + region.offset) {
      fail(ErrorCode::invalid_argument,
           "'{}' has a negative stride, and a native kernel on {} cannot reach back", parameter.name,
           queue.device().name());
    }
    if (region.offset % alignment == 0) continue;
    // Even an `out` buffer is copied in, since the kernel may write only part of it.
    copies.push_back({Storage::make(queue, region.size), region, parameter.access != Access::in});
    region = {&copies.back().storage->memory(), 0, region.size};
    queue.driver().copy(region, copies.back().original);
  }
  return copies;
}

void launch_native(QueueState& queue, const backend::Kernel& program, PackedArguments& packed, Dim3 groups,
                   const LaunchConfig& config) {
  const Dim3 most = queue.device().driver().limits.max_groups;
  for (int axis = 0; axis < 3; ++axis) {
    if (groups[axis] > most[axis]) {
      fail(ErrorCode::invalid_argument,
           "{} groups along axis {} are more than the {} that {} allows a native kernel", groups[axis], axis,
           most[axis], queue.device().name());
    }
  }
  const std::int64_t most_threads = queue.device().driver().limits.max_threads;
  if (groups.product() * program.signature.workgroup_size.product() > most_threads) {
    fail(ErrorCode::invalid_argument, "{} allows a native kernel {} threads in one launch",
         queue.device().name(), most_threads);
  }
  const std::vector<AlignedCopy> copies = align_buffers(queue, program.signature, packed);
  queue.driver().launch(program, {.groups = groups,
                                  .block = packed.block(),
                                  .buffers = packed.buffers(),
                                  .dynamic_shared_memory = config.dynamic_shared_memory,
                                  .cluster_size = config.cluster_size});
  for (const AlignedCopy& copy : copies) {
    if (copy.is_written) queue.driver().copy(copy.original, {&copy.storage->memory(), 0, copy.original.size});
  }
}

void launch_part(QueueState& queue, const backend::Kernel& program, PackedArguments& packed, Dim3 groups) {
  backend::Launch launch{.groups = groups, .block = packed.block(), .buffers = packed.buffers()};
  // A graph makes its own spills.
  if (!program.signature.spilled || queue.recording()) return queue.driver().launch(program, launch);
  const Storage spill(queue, launch.block.size());
  launch.spill = &spill.memory();
  queue.upload({launch.spill, 0, launch.block.size()}, launch.block.data());
  queue.driver().launch(program, launch);
}

/// In as many parts as the device's limits call for.
void launch_portable(QueueState& queue, const backend::Kernel& program, PackedArguments& packed, Dim3 groups,
                     bool is_wide) {
  const auto put_indices = [&](const std::array<Signature::Offset, 3>& places, Dim3 values) {
    for (int axis = 0; axis < 3; ++axis) {
      if (places[axis] && is_wide) packed.put(*places[axis], values[axis]);
      if (places[axis] && !is_wide) packed.put(*places[axis], static_cast<std::int32_t>(values[axis]));
    }
  };
  put_indices(program.signature.group_count, groups);
  const backend::Limits& limits = queue.device().driver().limits;
  Dim3 limit = limits.max_groups;
  if (const std::int64_t threads = program.signature.workgroup_size.product();
      groups.product() * threads > limits.max_threads) {
    const std::int64_t most = limits.max_threads / threads;
    limit.x = std::min({limit.x, groups.x, most});
    limit.y = std::min({limit.y, groups.y, most / limit.x});
    limit.z = std::min(limit.z, most / limit.x / limit.y);
  }
  Dim3 part;
  for (std::int64_t z = 0; z < groups.z; z += part.z) {
    for (std::int64_t y = 0; y < groups.y; y += part.y) {
      for (std::int64_t x = 0; x < groups.x; x += part.x) {
        part = {std::min(groups.x - x, limit.x), std::min(groups.y - y, limit.y),
                std::min(groups.z - z, limit.z)};
        put_indices(program.signature.first_group, {x, y, z});
        launch_part(queue, program, packed, part);
      }
    }
  }
}

}  // namespace

void KernelState::launch(const LaunchConfig& config, std::span<const KernelArgument> arguments) const {
  try {
    if (function_) {
      call_function(config, arguments);
    } else {
      (open_parameters_.empty() ? *this : specialized(arguments)).launch_program(config, arguments);
    }
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", name_, error.what());
  }
}

void KernelState::launch_program(const LaunchConfig& config,
                                 std::span<const KernelArgument> arguments) const {
  if (needs_copies(program_->signature.parameters, arguments)) return launch_copies(config, arguments);
  QueueState& queue = device_.queue();
  const Grid grid = grid_of(config, source_.workgroup_size);
  check_native_options(config, grid.groups, *program_, device_);
  PackedArguments narrow(program_->signature, program_->portable, arguments, queue);
  if (grid.threads == 0) return;
  const Span span(queue, name_, "kernel", backend::Launch{.buffers = narrow.buffers()}.bytes());

  QueueState::Watch watch;
  const auto run_portable = [&](const Program& program, PackedArguments& packed, bool is_wide) {
    const Signature& signature = program->signature;
    keep_for_graph(queue, program);
    if (signature.status) {
      watch = queue.watch();
      packed.add_buffer(*signature.status, watch.verdict->status(), 0);
    }
    if (signature.tag) packed.put(*signature.tag, Blame::tag_or(tag_));
    try {
      launch_portable(queue, *program, packed, grid.groups, is_wide);
    } catch (const Error& error) {
      if (!device_.is_cpu() || queue.recording()) throw;
      // It is raised when a GPU's would be.
      if (!watch.verdict) watch = queue.watch();
      watch.verdict->fail(name_, error);
    }
  };

  if (!program_->portable) {
    keep_for_graph(queue, program_);
    launch_native(queue, *program_, narrow, grid.groups, config);
  } else if (narrow.needs_wide_index() || grid.threads > narrow_index_limit) {
    PackedArguments wide(wide_program()->signature, true, arguments, queue);
    run_portable(wide_program(), wide, true);
  } else {
    run_portable(program_, narrow, false);
  }
  note_launch(program_->signature.parameters, arguments, watch.verdict);
}

void KernelState::launch_copies(const LaunchConfig& config, std::span<const KernelArgument> arguments) const {
  const std::vector<Parameter>& parameters =
      function_ ? function_signature_->parameters : program_->signature.parameters;
  std::vector<KernelArgument> given(arguments.begin(), arguments.end());
  std::vector<Tensor> copies(arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Tensor* view = view_to_copy(parameters[i], arguments[i]);
    if (view == nullptr) continue;
    if (parameters[i].access != Access::in && (is_read_only(*view) || overlaps_itself(*view)))
      fail(ErrorCode::invalid_argument,
           "'{}' is written, and the tensor is read-only or names an element twice", parameters[i].name);
    // Even an `out` buffer is copied in, since the kernel may write only part of it. One view has one copy.
    for (std::size_t j = 0; j < i && !copies[i]; ++j) {
      if (copies[j] && same_view(*view, tensor_for(parameters[j], arguments[j]))) copies[i] = copies[j];
    }
    if (!copies[i]) copies[i] = view->contiguous();
    given[i] = copies[i];
  }
  function_ ? call_function(config, given) : launch_program(config, given);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (copies[i] && parameters[i].access != Access::in)
      tensor_for(parameters[i], arguments[i]).copy_from(copies[i]);
  }
}

void KernelState::call_function(const LaunchConfig& config, std::span<const KernelArgument> arguments) const {
  if (function_signature_ && needs_copies(function_signature_->parameters, arguments))
    return launch_copies(config, arguments);
  const Dim3 workgroup = source_.workgroup_size;
  const Grid grid = grid_of(config, workgroup);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto* tensor = std::get_if<const Tensor*>(&arguments[i].value);
    if (tensor && **tensor && !(*tensor)->device().is_cpu()) {
      fail(ErrorCode::invalid_argument, "argument {} is on {}, and the kernel is for cpu", i,
           (*tensor)->device());
    }
  }
  if (function_signature_) PackedArguments(*function_signature_, true, arguments, device_.queue());
  if (grid.threads == 0) return;
  const auto* items = std::get_if<Items>(&config.size);
  const Dim3 whole_groups{grid.groups.x * workgroup.x, grid.groups.y * workgroup.y,
                          grid.groups.z * workgroup.z};
  const Span span(device_.queue(), name_, "kernel", 0);
  function_(HostCall(items ? items->count : whole_groups, arguments));
  note_launch(function_signature_ ? function_signature_->parameters : std::span<const Parameter>(),
              arguments);
}

}  // namespace kernelry::detail
