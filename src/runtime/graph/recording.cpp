#include "runtime/graph/recording.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include <kernelry/graph.hpp>

#include "core/format.hpp"
#include "core/settings.hpp"
#include "runtime/memory/storage.hpp"
#include "runtime/trace/counters.hpp"
#include "runtime/trace/trace.hpp"

namespace kernelry {
namespace detail {
namespace {

Recording* recording_on_cpu(Device device) {
  const QueueState* queue = QueueState::in_scope(DeviceState::of(device));
  return queue && device.is_cpu() ? queue->recording() : nullptr;
}

/// A kernel's fault is raised when a GPU's would be.
void run_on_cpu(QueueState& queue, const backend::Command& command, const QueueState::Watch& watch) try {
  queue.driver().run({&command, 1});
} catch (const Error& error) {
  if (command.kernel == nullptr) throw;
  watch.verdict->fail(command.kernel->signature.name, error);
}

}  // namespace

Recording::Recording(DeviceState& device) : device_(device) {}

Recording::~Recording() {
  try {
    for (const Prepared& prepared : prepared_) {
      if (const auto queue = prepared.queue.lock()) queue->synchronize();
    }
  } catch (const std::exception& error) {
    log_message(error.what());
  }
}

void Recording::refuse(std::string_view what) {
  fail(ErrorCode::invalid_argument, "{} cannot be recorded in a graph: do it before or after", what);
}

void Recording::require_open() const {
  if (is_finished_)
    fail(ErrorCode::invalid_argument, "the graph is finished, so its queue takes no more work");
}

void Recording::copy(backend::Region to, backend::Region from) {
  require_open();
  steps_.push_back({{.to = to, .from = from}});
}

void Recording::launch(const backend::Kernel& kernel, const backend::Launch& launch) {
  require_open();
  can_fail_ |= kernel.signature.status || device_.is_cpu();
  steps_.push_back({{&kernel, launch},
                    {launch.block.begin(), launch.block.end()},
                    {launch.buffers.begin(), launch.buffers.end()}});
}

void Recording::keep(const std::shared_ptr<Storage>& storage) { kept_.try_emplace(storage.get(), storage); }

std::shared_ptr<Storage> Recording::allocate(std::size_t size) {
  require_open();
  std::shared_ptr<Storage> storage;
  if (const std::lock_guard lock(unused_->mutex); auto found = unused_->storages.extract(size))
    storage = std::move(found.mapped());
  if (!storage) keep(storage = std::make_shared<Storage>(device_.default_queue(), size));
  const auto give_back = [storage, list = std::weak_ptr(unused_)](Storage*) {
    const std::shared_ptr<Unused> unused = list.lock();
    if (!unused) return;
    const std::lock_guard lock(unused->mutex);
    unused->storages.emplace(storage->size(), storage);
  };
  return {storage.get(), give_back};
}

Recording::Prepared& Recording::prepared_for(QueueState& queue, backend::Region status) {
  for (Prepared& prepared : prepared_) {
    if (prepared.queue.lock().get() == &queue.driver() && prepared.status == status.memory) return prepared;
  }
  std::erase_if(prepared_, [](const Prepared& prepared) { return prepared.queue.expired(); });
  Prepared prepared{queue.watch_driver(), status.memory, {steps_.begin(), steps_.end()}};
  for (auto& [command, block, buffers, host_code] : prepared.steps) {
    command.launch.block = block;
    command.launch.buffers = buffers;
    if (command.kernel && command.kernel->signature.status) {
      buffers.back() = status;
      std::memcpy(&block[*command.kernel->signature.status], &buffers.back().memory->address,
                  sizeof(std::uint64_t));
    }
    if (command.kernel && command.kernel->signature.spilled) {
      command.launch.spill =
          &prepared.spills.emplace_back(std::make_shared<Storage>(queue, block.size()))->memory();
      queue.upload({command.launch.spill, 0, block.size()}, block.data());
    }
    prepared.commands.push_back(command);
  }
  if (!steps_.empty()) prepared.native = queue.driver().prepare(prepared.commands);
  return prepared_.emplace_back(std::move(prepared));
}

void Recording::replay() {
  if (!is_finished_) fail(ErrorCode::invalid_argument, "replay: the graph is still being recorded");
  QueueState& queue = device_.queue();
  if (queue.recording()) refuse("replaying a graph");
  const std::lock_guard lock(replay_mutex_);
  if (steps_.empty()) return;
  QueueState::Watch watch = can_fail_ ? queue.watch() : QueueState::Watch();
  const Prepared& prepared = prepared_for(queue, can_fail_ ? watch.verdict->status() : backend::Region{});
  // Any of its tensors may be computed from any other.
  Verdicts causes;
  if (can_fail_) causes.add({&watch.verdict, 1});
  for (const auto& [storage, owner] : kept_) {
    storage->use_on(queue);
    causes.add(storage->verdicts());
  }
  const Verdicts::List all = causes.list();
  for (const auto& [storage, owner] : kept_) storage->note_write(all);
  const Span span(queue, "graph", "graph", 0);
  if (prepared.native) {
    queue.driver().replay(*prepared.native);
  } else if (device_.is_cpu()) {
    for (const Step& step : prepared.steps)
      step.host_code ? step.host_code() : run_on_cpu(queue, step.command, watch);
  } else {
    queue.driver().run(prepared.commands);
  }
  counters.launches +=
      std::count_if(steps_.begin(), steps_.end(), [](const Step& step) { return step.command.kernel; });
  watch.hold.reset();
  if (raises_at_once_) queue.raise_own_errors();
}

HostStep::HostStep(Device device) {
  Recording* recording = recording_on_cpu(device);
  if (recording == nullptr) return;
  recording->require_open();
  recording_ = recording;
  outer_ = std::exchange(recording->open_step_, this);
  first_step_ = recording->steps_.size();
  if (outer_ == nullptr) recording->has_deferred_code_ = false;
}

bool HostStep::is_open(Device device) {
  const Recording* recording = recording_on_cpu(device);
  return recording != nullptr && recording->open_step_ != nullptr;
}

bool HostStep::can_take_code(Device device) {
  const Recording* recording = recording_on_cpu(device);
  return recording == nullptr || (recording->open_step_ != nullptr && recording->open_step_->has_results_);
}

bool HostStep::defers_code(Device device) {
  Recording* recording = recording_on_cpu(device);
  if (recording != nullptr) recording->has_deferred_code_ = true;
  return recording != nullptr;
}

void HostStep::repeat_by(std::function<void()> call) const {
  recording_->steps_.resize(first_step_);
  recording_->steps_.push_back({.host_code = std::move(call)});
}

}  // namespace detail

namespace {

Queue recording_queue(detail::DeviceState& device) {
  device.start();
  return detail::QueueState::make(device, std::make_unique<detail::Recording>(device))->handle();
}

}  // namespace

Graph::Graph(Device device) : queue_(recording_queue(detail::DeviceState::of(device))) {}

Graph Graph::record(Device device, const std::function<void()>& body) {
  Graph graph(device);
  {
    const QueueScope scope(graph.queue());
    body();
  }
  graph.finish();
  return graph;
}

void Graph::finish() const { detail::QueueState::of(queue_).recording()->finish(); }
void Graph::replay() const { detail::QueueState::of(queue_).recording()->replay(); }

}  // namespace kernelry
