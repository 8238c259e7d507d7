// Classifies a picture with ResNet-18.
#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <map>
#include <numeric>

#include "image.hpp"
#include "network.hpp"

namespace {

constexpr const char* usage = R"(Prints the five likeliest ImageNet classes of a JPEG or PNG, by ResNet-18.

Usage: resnet PICTURE [OPTION VALUE]...

  --device DEVICE     cuda, vulkan:1, cpu...; by default, the best device
  --weights FILE      by default, resnet18.safetensors, which examples/resnet/download fetches
  --labels FILE       a class's name on each line; by default, imagenet_labels.txt beside the weights, if it is there
  --save-input FILE   writes the network's input as .npy
  --save-logits FILE  writes its output as .npy
  --time N            also times a batch of N copies of the picture
)";

struct Options {
  std::string picture;
  std::string device;
  std::string weights = "resnet18.safetensors";
  std::string labels;
  std::string input_file;
  std::string logits_file;
  int timed_batch = 0;
};

[[noreturn]] void refuse(const std::string& cause) {
  throw kr::Error(kr::ErrorCode::invalid_argument, cause);
}

Options parse_options(const std::vector<std::string>& arguments) {
  Options options;
  const std::map<std::string, std::string*> texts{{"--device", &options.device},
                                                  {"--weights", &options.weights},
                                                  {"--labels", &options.labels},
                                                  {"--save-input", &options.input_file},
                                                  {"--save-logits", &options.logits_file}};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& name = arguments[i];
    if (!name.starts_with("--") && options.picture.empty()) {
      options.picture = name;
      continue;
    }
    if (name != "--time" && !texts.contains(name)) refuse(name + " is not an option: see --help");
    if (++i == arguments.size()) refuse(name + " needs a value");
    const std::string_view value = arguments[i];
    if (name != "--time") {
      *texts.at(name) = value;
      continue;
    }
    const auto [end, error] = std::from_chars(value.begin(), value.end(), options.timed_batch);
    if (error != std::errc() || end != value.end() || options.timed_batch < 1)
      refuse("--time takes a count from 1");
  }
  if (options.picture.empty()) refuse("name a JPEG or PNG: see --help");
  return options;
}

std::vector<std::string> load_labels(const Options& options) {
  const auto beside = std::filesystem::path(options.weights).replace_filename("imagenet_labels.txt");
  std::ifstream file(options.labels.empty() ? beside.string() : options.labels);
  if (!file && !options.labels.empty())
    throw kr::Error(kr::ErrorCode::bad_file, options.labels + ": cannot be read");
  std::vector<std::string> labels;
  for (std::string line; std::getline(file, line);) labels.push_back(line);
  return labels;
}

void print_top_five(const kr::Tensor& logits, std::vector<std::string> labels) {
  const std::vector<float> chances = kr::softmax(logits).to_vector<float>();
  std::vector<int> order(chances.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return chances[a] > chances[b]; });
  order.resize(std::min<std::size_t>(order.size(), 5));
  labels.resize(chances.size());
  for (const int i : order) {
    std::printf("%6.2f%%  %3d%s%s\n", 100 * chances[i], i, labels[i].empty() ? "" : "  ", labels[i].c_str());
  }
}

void time_batch(const ResNet18& network, const kr::Tensor& image, int count) {
  constexpr int passes = 9;
  const kr::Tensor batch = image.expand({count, 3, image.size(2), image.size(3)}).contiguous();
  const auto run = [&] {
    const auto start = std::chrono::steady_clock::now();
    network(batch);
    batch.device().synchronize();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  };
  run();  // compiles the kernels
  std::array<double, passes> times{};
  std::generate(times.begin(), times.end(), run);
  std::sort(times.begin(), times.end());
  const double median = times[passes / 2];
  std::printf("A batch of %d takes %.3f ms (the median of %d passes): %.0f images a second\n", count, median,
              passes, 1000.0 * count / median);
}

void classify(const Options& options) {
  const kr::Device device = options.device.empty() ? kr::Device::best() : kr::Device::open(options.device);
  const kr::Tensor image = load_image(options.picture, device);
  if (std::error_code ignored; !std::filesystem::exists(options.weights, ignored)) {
    throw kr::Error(
        kr::ErrorCode::bad_file,
        options.weights + ": not found. Run examples/resnet/download, or name a file with --weights");
  }
  const ResNet18 network(kr::load_safetensors(options.weights), device);
  const std::vector<std::string> labels = load_labels(options);

  const kr::Tensor logits = network(image);
  if (!options.input_file.empty()) kr::save_npy(options.input_file, image);
  if (!options.logits_file.empty()) kr::save_npy(options.logits_file, logits);
  std::printf("On %s (%s), with %d fallbacks to the CPU:\n", to_string(device).c_str(),
              device.properties().name.c_str(), static_cast<int>(kr::stats().cpu_fallbacks));
  print_top_five(logits, labels);
  if (options.timed_batch > 0) time_batch(network, image, options.timed_batch);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): dtype_of throws only while compiling
int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (std::count(arguments.begin(), arguments.end(), "--help") > 0) {
    std::fputs(usage, stdout);
  } else {
    classify(parse_options(arguments));
  }
} catch (const kr::Error& error) {
  std::fprintf(stderr, "resnet: %s: %s\n", std::string(to_string(error.code())).c_str(), error.what());
  return 1;
}
