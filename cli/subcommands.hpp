// Each prints to standard output, and throws Error.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include <kernelry/kernelry.hpp>

namespace kernelry::cli {

void show_devices(bool json);

enum class ListFormat { text, json, markdown };
void show_list(ListFormat format);

void show_cache(bool json);

void show_gguf(const std::string& path, bool json);

void show_cmake_dir();

struct RunRequest {
  std::vector<std::string> inputs;
  /// As typed.
  std::map<std::string, std::string> attributes;
  std::vector<std::string> outputs;
  std::string device;
  /// In place of giving the results.
  bool tunes = false;
};
void run_operator(const Operator& op, const RunRequest& request);

/// What completes a kernel file, or changes a registered kernel.
struct SourceRequest {
  std::string entry_point;
  std::string dtype;
  std::string workgroup_size;
  std::string parameters;
  /// Each is NAME or NAME=VALUE.
  std::vector<std::string> defines;
  std::vector<std::string> include_folders;
};

struct CheckRequest {
  std::vector<std::string> kernels;
  bool builtin = false;
  bool sample = false;
  std::vector<std::string> targets;
  SourceRequest source;
};
void check_kernels(const CheckRequest& request);

struct EmitRequest {
  std::string kernel;
  std::string target;
  std::string output;
  bool wide_index = false;
  std::string after;
  SourceRequest source;
};
void emit_kernel(const EmitRequest& request);

struct PrecompileRequest {
  std::string kernel;
  std::vector<std::string> targets;
  std::string output;
  SourceRequest source;
};
void precompile_kernel(const PrecompileRequest& request);

struct BenchRequest {
  std::vector<std::string> devices;
  std::vector<std::string> cases;
  std::string dtype = "f32";
  std::string shape;
  bool json = false;
};
std::vector<std::string> bench_case_names();
void run_bench(const BenchRequest& request);

/// After 3 calls to warm up, the median of 5 batches.
double milliseconds_per_call(Device device, const std::function<void()>& call, int calls = 30);

struct SelftestRequest {
  std::string device;
  /// With none, all of them.
  std::vector<std::string> operators;
  std::vector<std::string> dtypes{"f32", "f16"};
  bool skips_speed = false;
};
void run_selftest(const SelftestRequest& request);

void tune_cases(const BenchRequest& request);
void tune_operator(const Operator& op, const std::vector<Tensor>& inputs,
                   const std::map<std::string, Attribute>& attributes, Device device);

/// Text that is not of the type stays text, for the operator to refuse.
Attribute parse_attribute(const std::string& what, AttributeType type, const std::string& text);

/// "2,3", or "" for none. `what` starts the error's message.
std::vector<std::int64_t> parse_integers(const std::string& what, const std::string& text);

}  // namespace kernelry::cli
