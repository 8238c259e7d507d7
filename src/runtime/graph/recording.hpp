// What a Graph holds. On a GPU that is the commands that reached its queue. The CPU's operators compute at
// once, so there it is the outermost calls, which do run while they are recorded, and are then undone.
#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <set>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include <kernelry/tensor.hpp>

#include "core/backend.hpp"

namespace kernelry::detail {

class DeviceState;
class QueueState;

class Recording final : public backend::Queue {
public:
  explicit Recording(DeviceState& device);
  ~Recording() override;

  void copy(backend::Region to, backend::Region from) override;
  void launch(const backend::Kernel& kernel, const backend::Launch& launch) override;
  std::unique_ptr<backend::Event> record(bool) override { refuse("an event"); }
  void wait(const backend::Event&) override { refuse("waiting for an event"); }
  void synchronize() override { refuse("waiting for the queue"); }
  void* native_handle() const override { refuse("work on a native handle"); }

  [[noreturn]] static void refuse(std::string_view what);

  void keep(const std::shared_ptr<Storage>& storage);
  void keep(const std::shared_ptr<const backend::Kernel>& program) { programs_.insert(program); }
  /// Memory that only the recording still holds is used again.
  std::shared_ptr<Storage> allocate(std::size_t size);

  /// Whether a step on the CPU is running. A replay runs all of it again, so it may read tensors.
  bool is_in_host_step() const { return host_depth_ > 0; }

  void finish();
  void replay();

private:
  friend class HostStep;

  struct Step {
    backend::Command command;
    std::vector<std::byte> block;
    std::vector<backend::Region> buffers;
  };

  /// The memory that no tensor has any more, by size. Its tensors may end on any thread, and after the graph.
  struct Unused {
    std::mutex mutex;
    std::unordered_multimap<std::size_t, std::shared_ptr<Storage>> storages;
  };

  /// The commands as one queue runs them, with one place for their errors.
  struct Prepared {
    /// Not held, since a queue on a caller's stream must end when the caller says.
    std::weak_ptr<backend::Queue> queue;
    const backend::Memory* status;
    std::list<Step> steps;
    std::vector<backend::Command> commands;
    std::vector<std::shared_ptr<Storage>> spills;
    std::unique_ptr<backend::Graph> native;
  };

  void require_open() const;
  void undo();
  Prepared& prepared_for(QueueState& queue, backend::Region status);

  DeviceState& device_;
  bool is_finished_ = false;
  std::vector<Step> steps_;
  bool can_fail_ = false;
  std::unordered_set<std::shared_ptr<const backend::Kernel>> programs_;
  std::unordered_map<Storage*, std::shared_ptr<Storage>> kept_;
  std::shared_ptr<Unused> unused_ = std::make_shared<Unused>();
  std::mutex replay_mutex_;
  std::list<Prepared> prepared_;

  std::vector<std::function<void()>> host_steps_;
  /// A tensor that was written, and its values before.
  std::vector<std::pair<Tensor, Tensor>> overwritten_;
  std::set<std::tuple<const backend::Memory*, std::size_t, std::size_t>> saved_regions_;
  int host_depth_ = 0;
};

/// Brackets work on the CPU. It is true only for the outermost such work, and while a graph is recorded.
class HostStep {
public:
  explicit HostStep(Device device);
  ~HostStep() {
    if (recording_) --recording_->host_depth_;
  }
  HostStep(const HostStep&) = delete;
  HostStep& operator=(const HostStep&) = delete;

  explicit operator bool() const { return is_outermost_; }
  void will_write(const Tensor& tensor) const;
  void record(std::function<void()> again) const { recording_->host_steps_.push_back(std::move(again)); }

private:
  Recording* recording_ = nullptr;
  bool is_outermost_ = false;
};

}  // namespace kernelry::detail
