#include <nlohmann/json.hpp>

#include "io/files.hpp"
#include "runtime/helpers.hpp"
#include "support/child_program.hpp"

namespace kernelry {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

using Profiling = DeviceTest;

const ChildProgram adds("add_twice", [](const std::string& device) {
  const Tensor x = filled(64, 1, Device::open(device));
  add_to(x, 1);
  add_to(x, 1);
  return 0;
});

TEST_P(Profiling, TimesKernelsCopiesAndCompilations) {
  const TemporaryDirectory folder;
  const SettingsGuard uncached([](Settings& settings) { settings.cache_max_bytes = 0; });
  // A queue's first kernel may also upload its status.
  add_to(filled(1, 0, device()), 1);
  const Profiler profiler;
  const Tensor x = filled(1000, 1, device());
  const Kernel traced(
      {.source = "kernel traced(out f32 x[]) { x[local_id(0)] = 2; }", .entry_point = "traced"}, device());
  for (int i = 0; i < 3; ++i) traced.launch(Groups{1}, x);
  profiler.stop();
  traced.launch(Groups{1}, x);

  EXPECT_THAT(profiler.summary(), ContainsRegex("\ntraced +" + to_string(device()) + " +3 "));
  EXPECT_THAT(profiler.summary(), HasSubstr("compiling traced"));
  const std::filesystem::path path = folder.path() / "trace.json";
  profiler.save(path);
  EXPECT_EQ(summarize_trace(path), profiler.summary());
  const nlohmann::json trace = nlohmann::json::parse(contents_of(path));
  std::vector<std::string> on_device;
  for (const nlohmann::json& event : trace["traceEvents"]) {
    if (event["ph"] != "X" || event["cat"] == "compile") continue;
    on_device.push_back(event["cat"]);
    EXPECT_EQ(event["args"]["bytes"], 4000);
    EXPECT_GE(event["ts"], 0);
    EXPECT_GE(event["dur"], 0);
  }
  EXPECT_THAT(on_device, testing::ElementsAre("copy", "kernel", "kernel", "kernel"));
}

TEST_P(Profiling, TheEnvironmentTracesAWholeProcess) {
  const TemporaryDirectory folder;
  const std::filesystem::path path = folder.path() / "trace.json";
  ASSERT_EQ(adds.run(GetParam(), {{"KERNELRY_TRACE", path.string()}}), 0);
  EXPECT_THAT(summarize_trace(path), ContainsRegex("\nadd_to +" + to_string(device()) + " +2 "));
}

KERNELRY_TEST_ON_EVERY_DEVICE(Profiling);

TEST(Traces, BadFilesAreErrors) {
  const TemporaryDirectory folder;
  EXPECT_ERROR(bad_file, "missing", Profiler().save(folder.path() / "missing" / "trace.json"));
  std::ofstream(folder.path() / "other.json") << R"({"traceEvents": [{"ph": "X"}]})";
  EXPECT_ERROR(bad_file, "not a trace", summarize_trace(folder.path() / "other.json"));
}

}  // namespace
}  // namespace kernelry
