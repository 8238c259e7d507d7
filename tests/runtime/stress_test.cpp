// Many threads, many launches and many processes at once.
#ifndef _WIN32
#include <sys/resource.h>
#endif

#include <csignal>

#include "runtime/cache/program_cache.hpp"
#include "runtime/helpers.hpp"
#include "support/child_program.hpp"
#include "support/temporary_directory.hpp"

namespace kernelry {
namespace {

namespace fs = std::filesystem;
using testing::Each;

using Stress = DeviceTest;

TEST_P(Stress, EightThreadsShareKernelsAndTheRegistryButNoErrors) {
  const Tensor table = ramp({10}, device());
  device().synchronize();
  on_threads(8, [&](int thread) {
    const Queue queue(device());
    const QueueScope scope(queue);
    for (int round = 0; round < 25; ++round) {
      const KernelId id{"stress", "add", DType::f32, std::to_string(round % 5)};
      register_kernel(id, add_to_source());
      EXPECT_EQ(find_kernel(to_string(id)), id);
      const bool goes_wrong = (thread + round) % 4 == 0;
      const std::int64_t index = goes_wrong ? 100 + thread : thread;
      const auto work = [&] {
        const Tensor picked = index_select(table, Tensor::from(std::vector(300, index), device()));
        get_kernel(id, device()).launch(Items{300}, picked, round, 300);
        return picked.to_vector<float>();
      };
      if (goes_wrong) {
        EXPECT_ERROR(index_out_of_range, "index " + std::to_string(index), work());
      } else {
        EXPECT_THAT(work(), Each(thread + round));
      }
    }
  });
}

/// Exits with the megabytes that the process gained after its first 100,000 launches.
const ChildProgram launch_a_million("launch_a_million", [](const std::string& name) {
  const Device device = Device::open(name);
  const Kernel kernel({.source = "kernel count(inout i32 n[], out i32 copy[]) { n[0] += 1, copy[0] = n[0]; }",
                       .workgroup_size = {1}},
                      device);
  const Tensor count = Tensor::from(std::vector{0}, device);
  const auto launch = [&](int times) {
    std::int64_t most = 0;
    for (int i = 0; i < times; ++i) {
      kernel.launch(Items{1}, count, Tensor::empty({1}, DType::i32, device));
      if (i % 1000 == 0) most = std::max(most, test::resident_kilobytes());
    }
    device.synchronize();
    return most;
  };
  const std::int64_t early = launch(100'000);
  const std::int64_t allocations = stats().allocations;
  const std::int64_t late = launch(900'000);
  if (stats().allocations != allocations || count.item<int>() != 1'000'000) return 98;
  return static_cast<int>(std::clamp<std::int64_t>((late - early) / 1024, 0, 97));
});

TEST_P(Stress, AMillionLaunchesLeakNothing) {
  // A leak of 8 bytes a launch would be 7.
  EXPECT_LE(launch_a_million.run(GetParam(), {{"KERNELRY_VULKAN_VALIDATION", "0"}}), 4);
}

KERNELRY_TEST_ON_EVERY_DEVICE(Stress);

/// Exits with the megabytes that the process gained by running as far ahead of the device as it may.
const ChildProgram run_ahead("run_ahead", [](const std::string& name) {
  const Device device = Device::open(name);
  const Kernel slow({.source = R"(kernel slow(inout u32 x[], i32 rounds) {
                       u32 value = x[0];
                       for (i32 i = 0; i < rounds; ++i) value = value * value + 1;
                       x[0] = value;
                     })",
                     .workgroup_size = {1}},
                    device);
  const Tensor x = Tensor::from(std::vector<std::uint32_t>{0}, device);
  const auto launch = [&](int times) {
    for (int i = 0; i < times; ++i) slow.launch(Items{1}, x, 10'000);
    const std::int64_t resident = test::resident_kilobytes();
    device.synchronize();
    return resident;
  };
  launch(1);
  const std::int64_t shallow = launch(1);
  return static_cast<int>(std::clamp<std::int64_t>((launch(5000) - shallow) / 1024, 0, 97));
});

using Backlog = DeviceTest;

TEST_P(Backlog, TakesLittleMemory) {
  EXPECT_LE(run_ahead.run(GetParam(), {{"KERNELRY_VULKAN_VALIDATION", "0"}}), 4);
}

KERNELRY_TEST_ON(Backlog, test_devices(Backend::vulkan));

#ifndef _WIN32  // Windows has no limit on the size of a process's files.
/// Exits with its compilations, if the answer is right.
const ChildProgram add_two("add_two", [](const std::string& device) {
  const Tensor x = filled(3, 1, Device::open(device));
  add_to(x, 2);
  return x.to_vector<float>() == std::vector<float>(3, 3) ? static_cast<int>(stats().compilations) : 98;
});

/// The system kills it halfway through writing add_two's entry.
const ChildProgram die_writing("die_writing", [](const std::string& device) {
  const auto key = disk_key(detail::DeviceState::of(Device::open(device)), {add_to_source(), DType::f32});
  const rlimit none{0, 0};
  const rlimit half{500, 500};
  setrlimit(RLIMIT_CORE, &none);
  setrlimit(RLIMIT_FSIZE, &half);
  std::signal(SIGXFSZ, [](int) { std::raise(SIGKILL); });
  disk_cache::write(key.value(), std::string(1000, 'x'));
  return 0;
});

using ColdCache = DeviceTest;

TEST_P(ColdCache, Serves32ProcessesThoughSomeAreKilledAsTheyWrite) {
  const TemporaryDirectory root;
  const ChildProgram::Environment shared{{"KERNELRY_CACHE_DIR", root.text()},
                                         {"KERNELRY_VULKAN_VALIDATION", "0"}};
  std::array<test::ProcessId, 32> processes{};
  for (std::size_t i = 0; i < processes.size(); ++i)
    processes[i] = (i % 4 == 0 ? die_writing : add_two).start(GetParam(), shared);
  for (std::size_t i = 0; i < processes.size(); ++i) {
    EXPECT_THAT(test::wait_for(processes[i]),
                i % 4 == 0 ? testing::AnyOfArray({test::killed}) : testing::AnyOfArray({0, 1}));
  }
  EXPECT_EQ(add_two.run(GetParam(), shared), 0);
  const fs::directory_iterator files(root.path() / "kernels");
  EXPECT_EQ(std::distance(begin(files), end(files)), 1) << "the entry, and nothing that the dead left";
}

KERNELRY_TEST_ON_EVERY_GPU(ColdCache);
#endif

}  // namespace
}  // namespace kernelry
