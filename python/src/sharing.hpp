#pragma once

#include <utility>
#include <vector>

#include "bindings.hpp"

namespace kernelry::python {

/// Looks for the libraries that the device's memory may now be shared with.
void note_exchange(Device device);

/// A call that may use memory of other libraries'. It takes its place in their current streams.
class SharedCall {
public:
  void uses(const Tensor& tensor) {
    if (is_shared(tensor)) uses_memory_of(tensor.device());
  }
  void uses_memory_of(Device device);
  /// `given` is what the caller passed for it. Its owner may read it next, so an error cannot wait.
  void may_write(const Tensor& tensor, nb::handle given);

  /// Without the GIL.
  template <class Work>
  void run(const Work& work) const {
    const ReleasedGil released;
    for (const auto& [device, stream] : streams_) order_after_stream(device, stream);
    work();
    for (const auto& [device, stream] : streams_) order_before_stream(device, stream);
    for (const Tensor& tensor : written_) raise_errors(tensor);
  }

private:
  std::optional<Device> last_device_;
  std::vector<std::pair<Device, void*>> streams_;
  std::vector<Tensor> written_;
};

}  // namespace kernelry::python
