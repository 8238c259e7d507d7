#include <kernelry/dlpack.hpp>

#include "capi/handles.hpp"

using namespace kernelry;
using namespace kernelry::capi;

kr_status kr_tensor_from_dlpack(const kr_queue* queue, DLManagedTensorVersioned* array, kr_tensor** tensor) {
  return guarded([&] {
    const auto owner = own_dlpack(array);
    required(tensor, "the output");
    const OnQueue on(queue);
    const Tensor imported = from_dlpack(owner);
    on.check(imported.device(), "the array");
    *tensor = new kr_tensor(imported);
  });
}

kr_status kr_tensor_to_dlpack(const kr_queue* queue, const kr_tensor* tensor,
                              DLManagedTensorVersioned** array) {
  return give(array, [&] {
    const OnQueue on(queue);
    return to_dlpack(on.local(tensor, "tensor"));
  });
}
