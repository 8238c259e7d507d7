#include "sharing.hpp"

namespace kernelry::python {
namespace {

/// Each gives a library's current stream for a device's index, or None. Null for a back end that shares
/// nothing.
nb::handle& stream_getters(Device device) {
  static std::array<nb::handle, static_cast<std::size_t>(Backend::opencl) + 1> getters;
  return getters.at(static_cast<std::size_t>(device.backend()));
}

std::vector<void*> current_streams(Device device) {
  std::vector<void*> streams;
  if (!stream_getters(device)) return streams;
  const auto getters = nb::borrow<nb::list>(stream_getters(device));
  for (const nb::handle getter : getters) {
    const nb::object stream = unless_exiting([&] { return getter(device.index()); });
    if (!stream.is_none()) streams.push_back(reinterpret_cast<void*>(to_integer(stream, "a stream")));
  }
  return streams;
}

std::vector<void*> find_streams(Device device) {
  return nb::is_alive() ? with_gil([&] { return current_streams(device); }) : std::vector<void*>();
}

}  // namespace

void note_exchange(Device device) {
  if (device.is_cpu()) return;
  nb::object found =
      call_method(nb::module_::import_("kernelry._libraries"), "stream_getters", to_string(device.backend()));
  std::exchange(stream_getters(device), found.release()).dec_ref();
  set_stream_finder(find_streams);
}

void SharedCall::uses_memory_of(Device device) {
  if (std::exchange(last_device_, device) == device) return;
  for (void* stream : current_streams(device)) streams_.emplace_back(device, stream);
}

void SharedCall::may_write(const Tensor& tensor, nb::handle given) {
  if (!is_shared(tensor)) return;
  uses_memory_of(tensor.device());
  if (!tensor.device().is_cpu() || !nb::isinstance<Tensor>(given)) written_.push_back(tensor);
}

}  // namespace kernelry::python
