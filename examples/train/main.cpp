// Trains a classifier on Fashion-MNIST.
#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <map>
#include <numeric>
#include <random>
#include <utility>

#include "dataset.hpp"
#include "model.hpp"
#include "progress.hpp"
#include "ranks.hpp"

namespace {

constexpr std::int64_t batch_size = 256;
constexpr double peak_learning_rate = 2e-3;

constexpr const char* usage = R"(Trains a classifier on Fashion-MNIST.

Usage: train [OPTION VALUE]...

  --device DEVICE  cuda, vulkan:1, cpu...; by default, the best device
  --data FOLDER    the four IDX files, gzipped or not; by default, /usr/share/datasets/fashion-mnist
  --model MODEL    dense, the default, has two layers; conv has convolutions, batch norm and pooling
  --epochs N       passes over the training images; by default, 8, and none after --load
  --load FILE      starts from weights that --save wrote for the same model
  --save FILE      writes the final weights as safetensors

Under mpirun, each rank takes a device and a part of every batch.
)";

struct Options {
  std::string device;
  std::string data = "/usr/share/datasets/fashion-mnist";
  std::string model = "dense";
  std::string load;
  std::string save;
  int epochs = 0;
};

Options parse_options(const std::vector<std::string>& arguments) {
  const auto refuse = [](const std::string& cause) {
    throw kr::Error(kr::ErrorCode::invalid_argument, cause);
  };
  Options options;
  const std::map<std::string, std::string*> texts{{"--device", &options.device},
                                                  {"--data", &options.data},
                                                  {"--model", &options.model},
                                                  {"--load", &options.load},
                                                  {"--save", &options.save}};
  for (std::size_t i = 0; i < arguments.size(); i += 2) {
    const std::string& name = arguments[i];
    if (name != "--epochs" && !texts.contains(name)) refuse(name + " is not an option: see --help");
    if (i + 1 == arguments.size()) refuse(name + " needs a value");
    const std::string_view value = arguments[i + 1];
    if (name != "--epochs") {
      *texts.at(name) = value;
      continue;
    }
    const auto [end, error] = std::from_chars(value.begin(), value.end(), options.epochs);
    if (error != std::errc() || end != value.end() || options.epochs < 1)
      refuse("--epochs takes a count from 1");
  }
  if (options.model != "dense" && options.model != "conv") refuse("--model is dense or conv");
  if (options.epochs == 0 && options.load.empty()) options.epochs = 8;
  return options;
}

Network dense_network(std::int64_t height, std::int64_t width, kr::Device device) {
  Network network;
  network.add<Linear>(height * width, 256, 1, device);
  network.add<Relu>();
  network.add<Linear>(256, class_count, 2, device);
  return network;
}

Network conv_network(std::int64_t height, std::int64_t width, kr::Device device) {
  Network network;
  std::int64_t channels = 1;
  for (const std::int64_t filters : {16, 32}) {
    network.add<Conv>(std::exchange(channels, filters), filters, /*seed=*/filters, device);
    network.add<BatchNorm>(filters, device);
    network.add<MaxPool>();
    network.add<Relu>();
    height = (height + 1) / 2;
    width = (width + 1) / 2;
  }
  network.add<Linear>(channels * height * width, 128, 1, device);
  network.add<Relu>();
  network.add<Linear>(128, class_count, 2, device);
  return network;
}

/// Records one step as a graph. All that changes from step to step is in tensors, which the step updates.
/// Every rank shuffles alike, and takes its own part of each batch.
class Trainer {
public:
  Trainer(Network& network, const Dataset& data, int epochs, const Ranks& ranks)
      : network_(network),
        ranks_(ranks),
        epochs_(epochs),
        device_(data.images.device()),
        batch_(std::min(batch_size, data.size())),
        order_(counting(data.size())),
        graph_(kr::Graph::record(device_, [&] { take_step(data); })) {}

  /// The images that fill no batch are left out, and are others in each epoch.
  std::int64_t steps_an_epoch() const { return order_.numel() / std::max<std::int64_t>(batch_, 1); }

  /// Returns the mean loss. Nothing waits for the device until that is read.
  double run_epoch(ProgressBar& progress) {
    std::vector<std::int64_t> shuffled(order_.numel());
    std::iota(shuffled.begin(), shuffled.end(), 0);
    std::shuffle(shuffled.begin(), shuffled.end(), random_);
    order_.copy_from(kr::Tensor::from(shuffled, device_));
    places_.copy_from(first_places());
    losses_.copy_from(constant(0));
    for (std::int64_t i = 0; i < steps_an_epoch(); ++i) {
      graph_.replay();
      if (ranks_.count() > 1) learn();
      if (ranks_.own() == 0) progress.show(static_cast<double>(i) / steps_an_epoch());
    }
    const kr::Tensor total = kr::sum(losses_);
    ranks_.sum(total);
    return total.item<float>() / static_cast<double>(batch_ * steps_an_epoch());
  }

private:
  void take_step(const Dataset& data) const {
    const kr::Tensor chosen = kr::index_select(order_, places_);
    const kr::Tensor labels = kr::index_select(data.labels, chosen);
    const kr::Tensor logits = network_.forward(kr::index_select(data.images, chosen));
    kr::add(losses_, kr::cross_entropy(logits, labels), {.out = losses_});
    kr::add_scalar(step_, {.value = 1, .out = step_});
    network_.find_gradients(kr::cross_entropy_backward(share_, logits, labels));
    kr::add_scalar(places_, {.value = batch_, .out = places_});
    // A sum over several ranks goes through the host, which a graph cannot record.
    if (ranks_.count() == 1) learn();
  }

  void learn() const {
    for (const Parameter& p : network_.parameters()) {
      ranks_.sum(p.gradient);
      kr::adamw_step(p.value, p.gradient, p.m, p.v, {.step = step_, .lr = rate_});
    }
    kr::add_scalar(rate_, {.value = -peak_learning_rate / (steps_an_epoch() * epochs_ + 1), .out = rate_});
  }

  kr::Tensor first_places() const {
    const auto start_of = [&](int rank) { return batch_ * rank / ranks_.count(); };
    return counting(batch_).slice(0, start_of(ranks_.own()), start_of(ranks_.own() + 1));
  }

  kr::Tensor counting(std::int64_t count) const {
    return kr::arange({.stop = count, .dtype = kr::DType::i64, .device = device_});
  }
  kr::Tensor constant(double value) const {
    return kr::full({.shape = places_.shape(), .value = value, .device = device_});
  }

  Network& network_;
  const Ranks& ranks_;
  int epochs_;
  kr::Device device_;
  std::int64_t batch_;
  kr::Tensor order_;
  /// Of this rank's part of the next batch, in order_.
  kr::Tensor places_ = first_places();
  kr::Tensor losses_ = constant(0);
  /// The gradient of the whole batch's mean loss, so that the ranks' gradients add up.
  kr::Tensor share_ = constant(1.0 / batch_);
  kr::Tensor step_ = counting(1);
  kr::Tensor rate_ = kr::full({.shape = 1, .value = peak_learning_rate, .device = device_});
  kr::Graph graph_;
  std::mt19937 random_;
};

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double percent_right(Network& network, const Dataset& data) {
  const kr::Tensor guesses = kr::Tensor::empty({data.size()}, kr::DType::i64, data.images.device());
  for (std::int64_t first = 0; first < data.size(); first += batch_size) {
    const kr::Tensor logits = network.infer(data.images.slice(0, first, first + batch_size));
    kr::argmax(logits, {.dim = 1, .out = guesses.slice(0, first, first + batch_size)});
  }
  const std::vector<std::int64_t> errors = kr::sub(guesses, data.labels).to_vector<std::int64_t>();
  return 100.0 * std::count(errors.begin(), errors.end(), 0) / data.size();
}

void train(const Options& options) {
  const Ranks ranks;
  const kr::Device device = ranks.own_device(options.device);
  const Dataset training = load_dataset(options.data, "train", device);
  const Dataset test = load_dataset(options.data, "t10k", device);
  if (ranks.count() > std::min(batch_size, training.size()))
    throw kr::Error(kr::ErrorCode::invalid_argument, "there are more ranks than a batch has images");
  if (ranks.count() > 1) std::printf("Rank %d of %d: ", ranks.own(), ranks.count());
  std::printf("%s on %s (%s) with %s images\n", options.epochs > 0 ? "Training" : "Testing",
              to_string(device).c_str(), device.properties().name.c_str(),
              std::to_string((options.epochs > 0 ? training : test).size()).c_str());

  const auto make_network = options.model == "conv" ? conv_network : dense_network;
  Network network = make_network(training.images.size(2), training.images.size(3), device);
  if (!options.load.empty()) network.load(options.load);
  const auto start = std::chrono::steady_clock::now();
  Trainer trainer(network, training, options.epochs, ranks);
  double accuracy = options.epochs == 0 ? percent_right(network, test) : 0;
  for (int epoch = 1; epoch <= options.epochs; ++epoch) {
    ProgressBar progress("Epoch " + std::to_string(epoch) + "/" + std::to_string(options.epochs));
    const auto epoch_start = std::chrono::steady_clock::now();
    const double loss = trainer.run_epoch(progress);
    if (ranks.own() != 0) continue;
    const double step_ms = 1e3 * seconds_since(epoch_start) / trainer.steps_an_epoch();
    accuracy = percent_right(network, test);
    progress.finish();
    std::printf("loss %.4f, test accuracy %.2f%%, %.3f ms a step\n", loss, accuracy, step_ms);
  }
  if (ranks.own() != 0) return;
  std::printf("Test accuracy: %.2f%% after %.1f s, with %d fallbacks to the CPU\n", accuracy,
              seconds_since(start), static_cast<int>(kr::stats().cpu_fallbacks));
  if (!options.save.empty()) network.save(options.save);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): dtype_of throws only while compiling
int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (std::count(arguments.begin(), arguments.end(), "--help") > 0) {
    std::fputs(usage, stdout);
  } else {
    train(parse_options(arguments));
  }
} catch (const kr::Error& error) {
  std::fprintf(stderr, "train: %s: %s\n", std::string(to_string(error.code())).c_str(), error.what());
  return 1;
}
