// Traces in Chrome's JSON format, and their summaries.
#include <algorithm>
#include <cstdlib>
#include <map>

#include <nlohmann/json.hpp>

#include <kernelry/profiler.hpp>

#include "core/settings.hpp"
#include "platform/output_file.hpp"
#include "platform/processes.hpp"
#include "platform/utf8_path.hpp"
#include "runtime/device/process.hpp"
#include "runtime/trace/trace.hpp"

namespace kernelry {
namespace {

using Events = nlohmann::json;

Events events_of(const std::vector<TraceRecord>& records) {
  double origin = INFINITY;
  for (const TraceRecord& record : records) origin = std::min(origin, record.start_us);
  Events events = Events::array();
  std::map<std::string, std::size_t> tracks;
  for (const TraceRecord& record : records) {
    const auto [track, is_new] = tracks.emplace(record.track, tracks.size() + 1);
    if (is_new)
      events.push_back({{"ph", "M"},
                        {"name", "thread_name"},
                        {"pid", 1},
                        {"tid", track->second},
                        {"args", {{"name", record.track}}}});
    events.push_back(
        {{"ph", "X"},
         {"name", record.name},
         {"cat", record.category},
         {"pid", 1},
         {"tid", track->second},
         {"ts", record.start_us - origin},
         {"dur", record.duration_us},
         {"args", {{"bytes", record.bytes}, {"device", record.track.substr(0, record.track.find(','))}}}});
    if (!record.variant.empty()) events.back()["args"]["variant"] = record.variant;
  }
  return events;
}

std::string summary_of(const Events& events) {
  struct Line {
    std::int64_t calls = 0;
    double microseconds = 0;
    double bytes = 0;
  };
  using Subject = std::array<std::string, 3>;
  std::map<Subject, Line> totals;
  std::size_t width = 4;
  for (const Events& event : events) {
    if (event.at("ph") != "X") continue;
    const std::string name =
        (event.at("cat") == "compile" ? "compiling " : "") + event.at("name").get<std::string>();
    Line& line = totals[{name, event.at("args").at("device"), event.at("args").value("variant", "")}];
    line = {line.calls + 1, line.microseconds + event.at("dur").get<double>(),
            line.bytes + event.at("args").at("bytes").get<double>()};
    width = std::max(width, name.size());
  }
  std::vector<std::pair<Subject, Line>> lines(totals.begin(), totals.end());
  std::stable_sort(lines.begin(), lines.end(), [](const auto& a, const auto& b) {
    return a.second.microseconds > b.second.microseconds;
  });
  std::string text = formatted("{:{}}  {:9} {:>8} {:>11} {:>11} {:>9}  variant\n", "name", width, "device",
                               "calls", "total ms", "mean us", "GB/s");
  for (const auto& [subject, line] : lines) {
    const std::string rate = line.bytes > 0 ? formatted("{:.1f}", line.bytes / line.microseconds / 1e3) : "-";
    text += formatted("{:{}}  {:9} {:8} {:11.3f} {:11.1f} {:>9}  {}\n", subject[0], width, subject[1],
                      line.calls, line.microseconds / 1e3, line.microseconds / line.calls, rate,
                      subject[2].empty() ? "-" : subject[2]);
  }
  return text;
}

/// KERNELRY_TRACE's, which is saved once: before the drivers end, or at exit where none has started.
struct ProcessTrace {
  static inline ProcessTrace* instance = nullptr;

  static bool start() {
    const std::string file = environment("KERNELRY_TRACE");
    if (file.empty()) return false;
    std::error_code error;
    instance =
        new ProcessTrace{std::filesystem::absolute(platform::utf8_path(file), error), platform::process_id()};
    process::before_drivers_end(save);
    return std::atexit(save) == 0;
  }

  static void save() {
    const std::unique_ptr<ProcessTrace> trace(
        instance && instance->owner == platform::process_id() ? std::exchange(instance, nullptr) : nullptr);
    try {
      if (trace) trace->profiler.save(trace->path);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "kernelry: KERNELRY_TRACE: %s\n", error.what());
    }
  }

  std::filesystem::path path;
  std::int64_t owner;
  Profiler profiler;
};

[[maybe_unused]] const bool traces_process = ProcessTrace::start();

}  // namespace

Profiler::Profiler() : trace_(std::make_shared<detail::Trace>()) {}

void Profiler::stop() const { trace_->stop(); }
std::vector<TraceRecord> Profiler::records() const { return trace_->records(); }
std::string Profiler::summary() const { return summary_of(events_of(records())); }

void Profiler::save(const std::filesystem::path& path) const {
  io::OutputFile file(path);
  file.write(
      Events{{"traceEvents", events_of(records())}}.dump(-1, ' ', false, Events::error_handler_t::replace));
  file.commit();
}

std::string summarize_trace(const std::filesystem::path& path) {
  io::InputFile file(path);
  try {
    return summary_of(Events::parse(file.read_text(file.remaining(), "the trace")).at("traceEvents"));
  } catch (const Events::exception& error) {
    file.refuse("it is not a trace of Kernelry's: {}", error.what());
  }
}

}  // namespace kernelry
