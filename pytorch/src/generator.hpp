// Random numbers. A generator's seed and its count of draws make one Philox offset, and Philox's own seed is
// always 0. So one number on the device is all that a graph needs, to draw anew at each replay.
#pragma once

#include "bridge.hpp"

namespace kernelry::pytorch {

const at::Generator& default_generator(c10::DeviceIndex index);
at::Generator new_generator(c10::DeviceIndex index);

/// The first of `count` offsets that follow each other. With no generator, the device's default one gives
/// them.
std::int64_t take_offsets(const std::optional<at::Generator>& generator, c10::DeviceIndex index,
                          std::int64_t count = 1);

/// For one operator.
Varying<std::int64_t> draw(const std::optional<at::Generator>& generator, c10::DeviceIndex index);

/// While it lives, this thread draws by counting on from a tensor.
class RecordedDraws {
public:
  explicit RecordedDraws(Tensor first);
  ~RecordedDraws();
  RecordedDraws(const RecordedDraws&) = delete;
  RecordedDraws& operator=(const RecordedDraws&) = delete;

  Tensor next() { return add_scalar(first_, {.value = count_++}); }
  std::int64_t count() const { return count_; }

private:
  Tensor first_;
  std::int64_t count_ = 0;
};

}  // namespace kernelry::pytorch
