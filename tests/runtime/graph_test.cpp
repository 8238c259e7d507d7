#include "ops/values.hpp"
#include "runtime/device/queue_state.hpp"
#include "runtime/helpers.hpp"

namespace kernelry {
namespace {

using Graphs = DeviceTest;

struct Learner {
  explicit Learner(Device device)
      : p(filled(100, 1, device)), m(filled(100, 0, device)), v(filled(100, 0, device)) {}

  void learn(const Varying<std::int64_t>& step, const Varying<double>& lr) const {
    adamw_step(p, dropout(p, {.p = 0.5, .seed = 7, .offset = step}), m, v, {.step = step, .lr = lr});
  }

  Tensor p, m, v;
};

TEST_P(Graphs, ReplaysEqualEagerSteps) {
  const Learner eager(device());
  for (int step = 1; step <= 6; ++step) eager.learn(step, 0.5 / (1 << step));

  const Learner recorded(device());
  const Tensor step = Tensor::from(std::vector<std::int64_t>{0}, device());
  const Tensor lr = filled(1, 0.5, device());
  const Graph graph = Graph::record(device(), [&] {
    add_scalar(step, {.value = 1, .out = step});
    mul_scalar(lr, {.value = 0.5, .out = lr});
    recorded.learn(step, lr);
  });
  EXPECT_EQ(step.item<std::int64_t>(), 0);
  EXPECT_TRUE(is_close(recorded.p, Values(100, 1)));
  for (int i = 0; i < 6; ++i) graph.replay();
  EXPECT_EQ(step.item<std::int64_t>(), 6);
  EXPECT_TRUE(is_close(recorded.p, values_of(eager.p)));
  EXPECT_TRUE(is_close(recorded.m, values_of(eager.m)));
}

TEST_P(Graphs, RecordLongChains) {
  constexpr int steps = 20'000;
  const Tensor start = filled(1, 0, device());
  Tensor y = start;
  const std::int64_t before = stats().bytes_in_use;
  const Graph graph = Graph::record(device(), [&] {
    for (int i = 0; i < steps; ++i) y = add_scalar(y, {.value = 1});
  });
  // Two results take turns.
  EXPECT_LE(stats().bytes_in_use - before, 1024);
  graph.replay();
  EXPECT_EQ(y.item<float>(), steps);
}

TEST_P(Graphs, KeepTheirTensorsAndHostValues) {
  const Tensor total = filled(4, 0, device());
  std::optional<Graph> graph;
  {
    const Tensor dropped = filled(4, 2, device());
    graph = Graph::record(device(), [&] {
      const Tensor uploaded = filled(4, 1, device());
      add_to(uploaded, 10);
      total.copy_from(add(total, add(dropped, uploaded)));
    });
  }
  for (int i = 0; i < 3; ++i) {
    const Tensor other = filled(4, 100, device());
    graph->replay();
  }
  graph.reset();
  EXPECT_TRUE(is_close(total, Values(4, 39)));
}

TEST_P(Graphs, ReportAnErrorToTheQueueThatReplays) {
  const Tensor x = tensor_of({5, 6}, device());
  const Tensor index = Tensor::from(std::vector<std::int64_t>{1}, device());
  Tensor y;
  const Graph graph = Graph::record(device(), [&] { y = index_select(x, index); });
  graph.replay();
  EXPECT_EQ(y.item<float>(), 6);
  add_scalar(index, {.value = 1, .out = index});
  device().synchronize();
  const Queue side(device());
  EXPECT_ERROR(index_out_of_range, "2", const QueueScope scope(side); graph.replay(); side.synchronize());
  EXPECT_NO_THROW(device().synchronize());
}

TEST_P(Graphs, RunNothingWhileTheyAreRecorded) {
  const Tensor x = tensor_of({5, 6}, device());
  const Tensor index = Tensor::from(std::vector<std::int64_t>{9}, device());
  const Tensor y = filled(3, 0, device());
  const Graph graph = Graph::record(device(), [&] {
    pad(cumsum(index_select(x, index)), {.pad = Integers{1, 1}, .value = 7, .out = y});
    y.slice(0, 0, 3, 2).copy_from(add(y.slice(0, 0, 3, 2), x));
  });
  EXPECT_TRUE(is_close(y, Values(3, 0)));
  sub_scalar(index, {.value = 8, .out = index});
  graph.replay();
  EXPECT_TRUE(is_close(y, {12, 6, 13}));
}

TEST_P(Graphs, LetAQueueThatReplayedThemEnd) {
  const Tensor x = filled(1, 0, device());
  const Graph graph = Graph::record(device(), [&] { add_to(x, 1); });
  device().synchronize();
  for (int i = 1; i <= 3; ++i) {
    std::weak_ptr<backend::Queue> driver;
    {
      const Queue side(device());
      driver = detail::QueueState::of(side).watch_driver();
      const QueueScope scope(side);
      graph.replay();
    }
    EXPECT_TRUE(driver.expired());
    EXPECT_EQ(x.item<float>(), i);
  }
}

TEST_P(Graphs, RefuseWhatCannotBeRecorded) {
  const Tensor x = filled(1, 1, device());
  const Graph finished = Graph::record(device(), [] {});
  const auto record = [&](const std::function<void()>& call) {
    Graph::record(device(), [&] {
      add_to(x, 1);
      call();
    });
  };
  EXPECT_ERROR(invalid_argument, "reading a tensor cannot be recorded", record([&] { x.item<float>(); }));
  EXPECT_ERROR(invalid_argument, "an event cannot", record([&] { device().queue().record(); }));
  EXPECT_ERROR(invalid_argument, "waiting for the queue", record([&] { device().queue().synchronize(); }));
  EXPECT_ERROR(invalid_argument, "replaying a graph cannot", record([&] { finished.replay(); }));
  EXPECT_ERROR(invalid_argument, "still being recorded", Graph(device()).replay());
  EXPECT_ERROR(invalid_argument, "is finished", const QueueScope scope(finished.queue()); add_to(x, 1));
  EXPECT_ERROR(invalid_argument, "must have one element",
               dropout(x, {.p = 0.5, .seed = 1, .offset = filled(2, 0, device())}));
  EXPECT_ERROR(invalid_argument, "must be an integer", dropout(x, {.p = 0.5, .seed = 1, .offset = x}));
  finished.replay();
  add_to(x, 5);
  EXPECT_EQ(x.item<float>(), 6);
}

KERNELRY_TEST_ON_EVERY_DEVICE(Graphs);

}  // namespace
}  // namespace kernelry
