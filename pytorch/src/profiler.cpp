// Kernelry's kernels and copies in torch.profiler, each under the operator that queued it.
#include <kineto/libkineto.h>
#include <kineto/output_base.h>

#include <chrono>

#include "bridge.hpp"

namespace kernelry::pytorch {
namespace {

using libkineto::ActivityType;

template <class Clock>
double now_us() {
  return std::chrono::duration<double, std::micro>(Clock::now().time_since_epoch()).count();
}

class Session final : public libkineto::IActivityProfilerSession {
public:
  explicit Session(bool sees_cuda) : sees_cuda_(sees_cuda) {}

  void start() override { profiler_.emplace(); }
  void stop() override {
    if (!profiler_) return;
    profiler_->stop();
    records_ = profiler_->records();
  }

  void pushCorrelationId(std::uint64_t id) override {
    const std::lock_guard lock(mutex_);
    Thread& thread = threads_[std::this_thread::get_id()];
    thread.open.push_back(static_cast<std::int32_t>(id));
    thread.innermost[now_us<std::chrono::steady_clock>()] = thread.open.back();
  }

  void popCorrelationId() override {
    const std::lock_guard lock(mutex_);
    Thread& thread = threads_[std::this_thread::get_id()];
    if (thread.open.size() > 1) thread.open.pop_back();
    thread.innermost[now_us<std::chrono::steady_clock>()] = thread.open.back();
  }

  void processTrace(libkineto::ActivityLogger&) override {}
  void processTrace(libkineto::ActivityLogger& logger, libkineto::getLinkedActivityCallback operator_of,
                    std::int64_t, std::int64_t) override {
    const double shift = now_us<std::chrono::system_clock>() - now_us<std::chrono::steady_clock>();
    std::map<std::string, std::int32_t> tracks;
    for (const TraceRecord& record : records_) {
      if (!record.device || std::ranges::count(devices(), *record.device) == 0) continue;
      if (sees_cuda_ && record.device->backend() == Backend::cuda) continue;
      libkineto::GenericTraceActivity activity(
          span_, record.category == "copy" ? ActivityType::GPU_MEMCPY : ActivityType::CONCURRENT_KERNEL,
          record.name);
      activity.startTime = std::llround(1000 * (record.start_us + shift));
      activity.endTime = activity.startTime + std::llround(1000 * record.duration_us);
      activity.device = static_cast<std::uint8_t>(to_torch(*record.device).index());
      activity.resource = tracks.try_emplace(record.track, tracks.size()).first->second;
      activity.id = threads_[record.thread].innermost.lower_bound(record.queued_us)->second;
      activity.linked = operator_of(activity.id);
      activity.addMetadataQuoted("variant", record.variant);
      activities_.push_back(std::move(activity));
      activities_.back().log(logger);
    }
  }

  std::vector<std::string> errors() override { return {}; }
  std::unique_ptr<libkineto::DeviceInfo> getDeviceInfo() override { return nullptr; }
  std::vector<libkineto::ResourceInfo> getResourceInfos() override { return {}; }
  std::unique_ptr<libkineto::CpuTraceBuffer> getTraceBuffer() override { return nullptr; }

private:
  struct Thread {
    /// The operators that have begun and not ended, after a 0 for none.
    std::vector<std::int32_t> open{0};
    /// The last of those from each moment on, the latest first.
    std::map<double, std::int32_t, std::greater<>> innermost{{0, 0}};
  };

  /// Whether PyTorch's own tracer lists CUDA's kernels, which must not be counted twice.
  bool sees_cuda_;
  std::optional<Profiler> profiler_;
  std::vector<TraceRecord> records_;
  std::mutex mutex_;
  std::map<std::thread::id, Thread> threads_;
  static inline const libkineto::TraceSpan span_{0, 0, "kernelry"};
  std::deque<libkineto::GenericTraceActivity> activities_;
};

class ActivityProfiler final : public libkineto::IActivityProfiler {
public:
  using Types = std::set<ActivityType>;
  using Made = std::unique_ptr<libkineto::IActivityProfilerSession>;

  const std::string& name() const override { return name_; }
  const Types& availableActivities() const override { return types_; }
  Made configure(const Types& asked, const libkineto::Config&) override {
    return asked.contains(ActivityType::CONCURRENT_KERNEL)
               ? std::make_unique<Session>(asked.contains(ActivityType::CUDA_RUNTIME) && at::hasCUDA())
               : nullptr;
  }
  Made configure(std::int64_t, std::int64_t, const Types& asked, const libkineto::Config& config) override {
    return configure(asked, config);
  }

private:
  std::string name_ = "kernelry";
  Types types_{ActivityType::CONCURRENT_KERNEL, ActivityType::GPU_MEMCPY};
};

[[maybe_unused]] const bool registers_profiler = [] {
  libkineto::api().registerProfilerFactory([] { return std::make_unique<ActivityProfiler>(); });
  return true;
}();

}  // namespace
}  // namespace kernelry::pytorch
