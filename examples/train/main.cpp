// Trains a two-layer network on Fashion-MNIST.
#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <random>

#include "dataset.hpp"
#include "model.hpp"
#include "progress.hpp"

namespace {

constexpr std::int64_t batch_size = 256;
constexpr std::int64_t hidden_size = 256;
constexpr double peak_learning_rate = 2e-3;

constexpr const char* usage = R"(Trains a two-layer network on Fashion-MNIST.

Usage: train [--device DEVICE] [--data FOLDER] [--epochs N]

  --device DEVICE  cuda, vulkan:1, cpu...; by default, the best device
  --data FOLDER    the four IDX files, gzipped or not; by default, /usr/share/datasets/fashion-mnist
  --epochs N       passes over the training images; by default, 8
)";

struct Options {
  std::string device;
  std::string data = "/usr/share/datasets/fashion-mnist";
  int epochs = 8;
};

Options parse_options(const std::vector<std::string>& arguments) {
  const auto refuse = [](const std::string& cause) {
    throw kr::Error(kr::ErrorCode::invalid_argument, cause);
  };
  Options options;
  for (std::size_t i = 0; i < arguments.size(); i += 2) {
    const std::string& name = arguments[i];
    if (name != "--device" && name != "--data" && name != "--epochs")
      refuse(name + " is not an option: see --help");
    if (i + 1 == arguments.size()) refuse(name + " needs a value");
    const std::string_view value = arguments[i + 1];
    if (name == "--device") options.device = value;
    if (name == "--data") options.data = value;
    if (name != "--epochs") continue;
    const auto [end, error] = std::from_chars(value.begin(), value.end(), options.epochs);
    if (error != std::errc() || end != value.end() || options.epochs < 1)
      refuse("--epochs takes a count from 1");
  }
  return options;
}

Network two_layer_network(std::int64_t pixels, kr::Device device) {
  Network network;
  network.add<Linear>(pixels, hidden_size, 1, device);
  network.add<Relu>();
  network.add<Linear>(hidden_size, class_count, 2, device);
  return network;
}

class Trainer {
public:
  Trainer(Network& network, const Dataset& data, int epochs)
      : network_(network), data_(data), total_steps_((data.size() + batch_size - 1) / batch_size * epochs) {}

  /// Returns the mean loss. Nothing waits for the device until that is read.
  double run_epoch(ProgressBar& progress) {
    const kr::Device device = data_.images.device();
    std::vector<std::int64_t> shuffled(data_.size());
    std::iota(shuffled.begin(), shuffled.end(), 0);
    std::shuffle(shuffled.begin(), shuffled.end(), random_);
    const kr::Tensor order = kr::Tensor::from(shuffled, device);
    const kr::Tensor losses = kr::Tensor::empty({data_.size()}, kr::DType::f32, device);
    // The gradient of a batch's mean loss.
    const kr::Tensor share = kr::full({.shape = 1, .value = 1.0 / batch_size, .device = device});

    for (std::int64_t first = 0; first < data_.size(); first += batch_size) {
      const kr::Tensor chosen = order.slice(0, first, first + batch_size);
      const kr::Tensor labels = kr::index_select(data_.labels, chosen);
      const kr::Tensor logits = network_.forward(kr::index_select(data_.images, chosen));
      kr::cross_entropy(logits, labels, {.out = losses.slice(0, first, first + batch_size)});

      const double lr = peak_learning_rate * static_cast<double>(total_steps_ - step_) / total_steps_;
      network_.learn(kr::cross_entropy_backward(share.expand(labels.shape()), logits, labels),
                     {.step = ++step_, .lr = lr});
      progress.show(static_cast<double>(first) / data_.size());
    }
    return kr::sum(losses).item<float>() / data_.size();
  }

private:
  Network& network_;
  const Dataset& data_;
  std::int64_t total_steps_;
  std::int64_t step_ = 0;
  std::mt19937 random_;
};

double percent_right(Network& network, const Dataset& data) {
  const kr::Tensor guesses = kr::Tensor::empty({data.size()}, kr::DType::i64, data.images.device());
  for (std::int64_t first = 0; first < data.size(); first += batch_size) {
    const kr::Tensor logits = network.forward(data.images.slice(0, first, first + batch_size));
    kr::argmax(logits, {.dim = 1, .out = guesses.slice(0, first, first + batch_size)});
  }
  const std::vector<std::int64_t> errors = kr::sub(guesses, data.labels).to_vector<std::int64_t>();
  return 100.0 * std::count(errors.begin(), errors.end(), 0) / data.size();
}

void train(const Options& options) {
  const kr::Device device = options.device.empty() ? kr::Device::best() : kr::Device::open(options.device);
  const Dataset training = load_dataset(options.data, "train", device);
  const Dataset test = load_dataset(options.data, "t10k", device);
  std::printf("Training on %s (%s) with %s images\n", to_string(device).c_str(),
              device.properties().name.c_str(), std::to_string(training.size()).c_str());

  Network network = two_layer_network(training.images.numel() / training.size(), device);
  Trainer trainer(network, training, options.epochs);
  const auto start = std::chrono::steady_clock::now();
  double accuracy = 0;
  for (int epoch = 1; epoch <= options.epochs; ++epoch) {
    ProgressBar progress("Epoch " + std::to_string(epoch) + "/" + std::to_string(options.epochs));
    const double loss = trainer.run_epoch(progress);
    accuracy = percent_right(network, test);
    progress.finish();
    std::printf("loss %.4f, test accuracy %.2f%%\n", loss, accuracy);
  }
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::printf("Test accuracy: %.2f%% after %.1f s, with %d fallbacks to the CPU\n", accuracy, time.count(),
              static_cast<int>(kr::stats().cpu_fallbacks));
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
