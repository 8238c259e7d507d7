#include "runtime/tensor/unwritten.hpp"

#include <array>
#include <utility>

#include <kernelry/extend/views.hpp>

namespace kernelry {
namespace {

class Marking {
public:
  explicit Marking(bool is_on) : was_on_(std::exchange(marks_unwritten, is_on)) {}
  ~Marking() { marks_unwritten = was_on_; }
  Marking(const Marking&) = delete;
  Marking& operator=(const Marking&) = delete;

private:
  bool was_on_;
};

}  // namespace

void mark_unwritten(const Tensor& tensor) {
  if (tensor.numel() == 0) return;
  const Marking paused(false);
  const Shape bytes{tensor.numel() * static_cast<std::int64_t>(item_size(tensor.dtype()))};
  reinterpret(tensor, DType::u8, bytes, {1})
      .copy_from(Tensor::from(std::array<std::uint8_t, 1>{0xff}, tensor.device()));
}

std::vector<Tensor> run_on_marked_memory(const std::function<std::vector<Tensor>()>& work) {
  const Marking marking(true);
  return work();
}

}  // namespace kernelry
