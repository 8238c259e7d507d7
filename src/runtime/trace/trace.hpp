// What a Profiler gathers. A GPU's work is timed by events, which are read some time after it has run.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include <kernelry/profiler.hpp>

#include "core/backend.hpp"

namespace kernelry::detail {

class QueueState;

/// Receives the records of the work that is queued while it lives.
class Trace {
public:
  Trace();
  ~Trace() { stop(); }
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  void stop() noexcept;
  /// Waits for the work so far.
  std::vector<TraceRecord> records() const;

private:
  friend class Span;
  static void collect() noexcept;

  std::vector<TraceRecord> records_;
};

inline constinit std::atomic<bool> is_tracing = false;

/// While it lives, this thread's spans are of a variant. The title must outlive the process's traces.
class InVariant {
public:
  InVariant(const std::string& title, bool is_cpu_code)
      : is_active_(is_tracing.load(std::memory_order_relaxed)) {
    if (is_active_) enter(title, is_cpu_code);
  }
  ~InVariant() {
    if (is_active_) leave();
  }
  InVariant(const InVariant&) = delete;
  InVariant& operator=(const InVariant&) = delete;

private:
  void enter(const std::string& title, bool is_cpu_code);
  void leave() const;

  bool is_active_;
  const std::string* outer_ = nullptr;
};

/// Times the work that goes to a queue while it lives; without a queue, the host. On the CPU only the
/// outermost counts. The name must outlive it.
class Span {
public:
  Span(QueueState* queue, std::string_view name, const char* category, std::size_t bytes) {
    if (is_tracing.load(std::memory_order_relaxed)) begin(queue, name, category, bytes);
  }
  Span(QueueState& queue, std::string_view name, const char* category, std::size_t bytes)
      : Span(&queue, name, category, bytes) {}
  /// Of an operator on the CPU. Unless a CPU variant runs first, it gives way to the kernels that it
  /// launches.
  Span(std::string_view name, Device device) {
    if (is_tracing.load(std::memory_order_relaxed)) begin_operator(name, device);
  }
  ~Span() {
    if (open_) end();
  }
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;

  explicit operator bool() const { return open_ != nullptr; }
  void add_bytes(std::size_t bytes) const { open_->record.bytes += bytes; }

  struct Open {
    TraceRecord record;
    QueueState* queue;
    std::unique_ptr<backend::Event> start;
    std::unique_ptr<backend::Event> end;
  };

private:
  friend class InVariant;

  void begin(QueueState* queue, std::string_view name, const char* category, std::size_t bytes);
  void begin_operator(std::string_view name, Device device);
  void end() noexcept;

  std::unique_ptr<Open> open_;
  bool gives_way_ = false;
};

}  // namespace kernelry::detail
