#pragma once

#include <mutex>
#include <thread>
#include <vector>

#include <kernelry/kernelry.hpp>

#include "support/device_test.hpp"
#include "support/ramp.hpp"

namespace kernelry {

/// One source serves many tests, so that it is compiled once.
inline const KernelSource& add_to_source() {
  static const KernelSource source{.source = R"(
    kernel add_to(inout T x[], real value, index_t n) {
      index_t i = global_id(0);
      if (i < n) x[i] += value;
    })",
                                   .workgroup_size = {64}};
  return source;
}

inline void add_to(const Tensor& x, float value) {
  Kernel(add_to_source(), x.device()).launch(Items{x.numel()}, x, value, x.numel());
}

inline Tensor filled(std::int64_t count, float value, Device device) {
  return Tensor::from(std::vector<float>(count, value), device);
}

inline void on_threads(int count, const std::function<void(int)>& body) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.emplace_back([&body, i] { EXPECT_NO_THROW(body(i)); });
}

/// Gathers the log while it lives.
class LogCapture {
public:
  int count(std::string_view text) {
    const std::lock_guard lock(mutex_);
    return std::count_if(lines_.begin(), lines_.end(),
                         [&](const std::string& line) { return line.find(text) != std::string::npos; });
  }

private:
  std::mutex mutex_;
  std::vector<std::string> lines_;
  SettingsGuard guard_{[this](Settings& settings) {
    settings.log = [this](std::string_view line) {
      const std::lock_guard lock(mutex_);
      lines_.emplace_back(line);
    };
  }};
};

}  // namespace kernelry
