#include <cstddef>
#include <list>

#include <kernelry/registry.hpp>

#include "capi/handles.hpp"

using namespace kernelry;
using namespace kernelry::capi;

namespace {

KernelId id_from(const kr_kernel_id* id) {
  const kr_kernel_id given = read_struct(id, "id", offsetof(kr_kernel_id, variant));
  return {required(given.module, "id->module"), required(given.operation, "id->operation"),
          dtype_from(given.dtype), or_empty(given.variant)};
}

Dim3 dim3_from(std::span<const std::int64_t, 3> counts, Dim3 defaults) {
  const auto along = [&](int axis) { return counts[axis] == 0 ? defaults[axis] : counts[axis]; };
  return {along(0), along(1), along(2)};
}

std::vector<std::string> strings_from(const char* const* list) {
  std::vector<std::string> strings;
  for (; list && *list; ++list) strings.emplace_back(*list);
  return strings;
}

std::map<std::string, std::string> pairs_from(const char* const* list, std::string_view name) {
  std::map<std::string, std::string> pairs;
  for (; list && *list; list += 2) {
    if (!list[1]) refuse("{} ends with the name '{}', which has no text", name, list[0]);
    pairs[list[0]] = list[1];
  }
  return pairs;
}

KernelSource source_from(const kr_kernel_source* source) {
  const kr_kernel_source given = read_struct(source, "source");
  const char* text = required(given.source, "source->source");
  return {.source = {text, given.source_size == 0 ? std::strlen(text) : given.source_size},
          .language = enum_from(given.language, Language::spirv, "language"),
          .entry_point = or_empty(given.entry_point),
          .workgroup_size = dim3_from(given.workgroup_size, KernelSource().workgroup_size),
          .shared_memory = given.shared_memory,
          .uses_tensor_cores = given.uses_tensor_cores != 0,
          .parameters = or_empty(given.parameters),
          .defines = pairs_from(given.defines, "source->defines"),
          .options = strings_from(given.options),
          .headers = pairs_from(given.headers, "source->headers"),
          .file_name = or_empty(given.file_name)};
}

LaunchConfig config_from(const kr_launch* launch) {
  const kr_launch given = read_struct(launch, "launch", offsetof(kr_launch, dynamic_shared_memory));
  if (given.rank < 1 || given.rank > 3) refuse("launch->rank is {}, and must be from 1 to 3", given.rank);
  const auto along = [&](int axis) { return axis < given.rank ? given.counts[axis] : 1; };
  LaunchConfig config{Items(along(0), along(1), along(2)), given.dynamic_shared_memory,
                      dim3_from(given.cluster_size, {})};
  if (given.counts_groups) config.size = Groups(along(0), along(1), along(2));
  return config;
}

/// A launch's arguments, with the lists of numbers that they borrow.
class Arguments {
public:
  explicit Arguments(std::span<const kr_value> values) {
    arguments_.reserve(values.size());
    for (const kr_value& value : values) {
      try {
        arguments_.push_back(convert(value));
      } catch (const Error& error) {
        refuse("argument {}: {}", arguments_.size(), error.what());
      }
    }
  }

  std::span<const KernelArgument> list() const { return arguments_; }

private:
  KernelArgument convert(const kr_value& value) {
    switch (value.tag) {
      case KR_TAG_NONE: return absent_;
      case KR_TAG_TENSOR: return value.as.tensor ? object_of(value.as.tensor, "the tensor") : absent_;
      case KR_TAG_BOOLEAN: return value.as.integer != 0;
      case KR_TAG_INTEGER: return value.as.integer;
      case KR_TAG_UNSIGNED: return static_cast<std::uint64_t>(value.as.integer);
      case KR_TAG_NUMBER: return value.as.number;
      case KR_TAG_INTEGERS: {
        const std::span integers = array_of(value.as.integers, value.count, "integers");
        return numbers_.emplace_back(integers.begin(), integers.end());
      }
      case KR_TAG_BYTES: {
        KernelArgument object = 0;
        object.value = array_of(static_cast<const std::byte*>(value.as.bytes), value.count, "bytes");
        return object;
      }
      default: refuse("a kernel takes no value of tag {}", value.tag);
    }
  }

  const Tensor absent_{};
  std::list<std::vector<Scalar>> numbers_;
  std::vector<KernelArgument> arguments_;
};

}  // namespace

kr_status kr_register_kernel(const kr_kernel_id* id, const kr_kernel_source* source) {
  return guarded([&] { register_kernel(id_from(id), source_from(source)); });
}

kr_status kr_has_kernel(const kr_kernel_id* id, const kr_device* device, int32_t* found) {
  return give(found,
              [&] { return device ? has_kernel(id_from(id), device->object) : has_kernel(id_from(id)); });
}

kr_status kr_get_kernel(const kr_kernel_id* id, const kr_device* device, kr_kernel** kernel) {
  return give_handle(kernel, [&] { return get_kernel(id_from(id), object_of(device, "device")); });
}

kr_status kr_kernel_create(const kr_kernel_source* source, const kr_device* device, kr_dtype dtype,
                           kr_kernel** kernel) {
  return give_handle(
      kernel, [&] { return Kernel(source_from(source), object_of(device, "device"), dtype_from(dtype)); });
}

kr_status kr_kernel_launch(const kr_queue* queue, const kr_kernel* kernel, const kr_launch* launch,
                           const kr_value* arguments, size_t argument_count) {
  return guarded([&] {
    const OnQueue on(queue);
    const Arguments converted(array_of(arguments, argument_count, "arguments"));
    on.local(kernel, "kernel").launch(config_from(launch), converted.list());
  });
}

void kr_kernel_retain(kr_kernel* kernel) { retain(kernel); }
void kr_kernel_release(kr_kernel* kernel) { release(kernel); }
