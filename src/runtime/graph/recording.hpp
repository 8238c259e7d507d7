// What a Graph holds: the commands that reached its queue.
#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include <kernelry/tensor.hpp>

#include "core/backend.hpp"

namespace kernelry::detail {

class DeviceState;
class HostStep;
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

  /// On the CPU, an operator's error does not wait for a read.
  void raise_after_replays() { raises_at_once_ = true; }

  void finish() { is_finished_ = true; }
  void replay();

private:
  friend class HostStep;

  struct Step {
    backend::Command command;
    std::vector<std::byte> block;
    std::vector<backend::Region> buffers;
    /// In place of the command.
    std::function<void()> host_code;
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

  bool raises_at_once_ = false;
  /// The innermost.
  HostStep* open_step_ = nullptr;
  bool has_deferred_code_ = false;
};

/// Brackets a call that may reach C++ code on the CPU. While a graph is recorded, that code does not run, and
/// the whole call becomes one step of the graph.
class HostStep {
public:
  explicit HostStep(Device device);
  ~HostStep() {
    if (recording_) recording_->open_step_ = outer_;
  }
  HostStep(const HostStep&) = delete;
  HostStep& operator=(const HostStep&) = delete;

  /// Whether a graph is recording such a call.
  static bool is_open(Device device);
  /// Code can be left out only of a call whose results exist.
  static bool can_take_code(Device device);
  /// Stands before the code, which must be left out if this is true.
  static bool defers_code(Device device);

  void note_results() { has_results_ = true; }

  /// Whether this is the outermost call, and code within it was left out.
  bool needs_repeating() const { return recording_ && !outer_ && recording_->has_deferred_code_; }
  /// It takes the place of the commands that the call has recorded.
  void repeat_by(std::function<void()> call) const;

private:
  Recording* recording_ = nullptr;
  HostStep* outer_ = nullptr;
  bool has_results_ = false;
  std::size_t first_step_ = 0;
};

}  // namespace kernelry::detail
