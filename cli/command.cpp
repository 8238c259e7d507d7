// The command line. Nothing else in the command knows CLI11, which is slow to compile.
#include "command.hpp"

#include <algorithm>
#include <iostream>
#include <memory>

#include <CLI/CLI.hpp>

#include "paths.hpp"
#include "subcommands.hpp"
#include "table.hpp"

namespace kernelry::cli {
namespace {

constexpr const char* device_help = "cuda, vulkan:1, cpu...; by default, the best device";

/// Whether to go on, which is not so after printing help.
bool parse(CLI::App& app, std::vector<std::string> arguments) {
  std::reverse(arguments.begin(), arguments.end());
  try {
    app.parse(arguments);
    return true;
  } catch (const CLI::Success& request) {
    app.exit(request);
    return false;
  }
}

/// An option that may be given several times, with one value each time.
CLI::Option* add_repeated(CLI::App& app, const std::string& names, std::vector<std::string>& values,
                          const std::string& help) {
  return app.add_option(names, values, help)->allow_extra_args(false);
}

void add_attribute(CLI::App& app, const AttributeInfo& attribute, RunRequest& request) {
  std::string dashed = attribute.name;
  std::replace(dashed.begin(), dashed.end(), '_', '-');
  const std::string names = "--" + attribute.name + (dashed == attribute.name ? "" : ",--" + dashed);
  const std::string help = attribute.required ? "Required" : "Default: " + to_string(attribute.default_value);
  const auto set = [&](const std::string& value) { request.attributes[attribute.name] = value; };
  if (attribute.type == AttributeType::boolean) {
    app.add_flag_function(
        names, [set](std::int64_t count) { set(count > 0 ? "true" : "false"); }, help);
  } else {
    const std::string type =
        attribute.type == AttributeType::integers ? "N,N..." : text_of(to_string(attribute.type));
    app.add_option_function<std::string>(names, set, help)
        ->type_name(attribute.choices.empty() ? type : joined_names(attribute.choices, "|"));
  }
}

/// The operator's own command line comes from its declaration.
void run_named_operator(std::vector<std::string> arguments, RunRequest request) {
  if (arguments.empty())
    throw Error(ErrorCode::invalid_argument, "run: name an operator; `kernelry list` has them");
  const Operator& op = find_operator(arguments.front());
  const OperatorInfo& info = op.info();
  CLI::App app(to_string(info) + "\n" + info.help,
               (request.tunes ? "kernelry tune " : "kernelry run ") + info.name);
  app.add_option("inputs", request.inputs, "FILE.npy, FILE.safetensors:NAME or FILE.gguf:NAME, in order");
  for (const AttributeInfo& attribute : info.attributes) {
    if (attribute.type != AttributeType::device) add_attribute(app, attribute, request);
  }
  if (!request.tunes) {
    add_repeated(app, "-o,--output", request.outputs,
                 "FILE.npy or FILE.safetensors:NAME for each result in order, or FILE.safetensors for all; "
                 "by default they are printed");
  }
  app.add_option("--device", request.device, device_help);
  if (parse(app, {arguments.begin() + 1, arguments.end()})) run_operator(op, request);
}

void add_source_options(CLI::App& app, SourceRequest& request) {
  app.add_option("--entry", request.entry_point, "The kernel, where a file has several");
  app.add_option("--dtype", request.dtype, "What T stands for in a file; f32 by default");
  app.add_option("--workgroup-size", request.workgroup_size, "X, X,Y or X,Y,Z; 256 by default");
  app.add_option("--parameters", request.parameters, "A native kernel's signature, in the dialect's syntax");
  add_repeated(app, "-D,--define", request.defines, "NAME or NAME=VALUE");
  add_repeated(app, "-I,--include", request.include_folders,
               "A folder in which to look for a file's headers");
}

void add_case_options(CLI::App& app, BenchRequest& request, const char* devices_help, const char* usual) {
  add_repeated(app, "--device", request.devices, devices_help);
  add_repeated(app, "--case", request.cases,
               "all, or one of " + joined_names(bench_case_names(), ", ") + "; by default, " + usual);
  app.add_option("--dtype", request.dtype, "f32 by default");
  app.add_option("--shape", request.shape, "ROWS,COLUMNS; by default 32768,4096 on a GPU");
}

void run(std::vector<std::string> arguments) {
  CLI::App app("Kernelry runs kernels and operators on CUDA, HIP, OpenCL, Vulkan and the CPU.", "kernelry");
  app.set_version_flag("--version", KERNELRY_VERSION);
  app.require_subcommand(0, 1);
  std::vector<std::string> plugins;
  add_repeated(app, "--plugin", plugins, "A shared library whose operators and kernels are added first");
  const CLI::Option& cmake_dir =
      *app.add_flag("--cmake-dir")->description("Print the folder to give CMake as Kernelry_DIR");
  bool json = false;
  bool markdown = false;

  CLI::App& devices = *app.add_subcommand("devices", "Show the devices, and why a back end is missing");
  devices.add_flag("--json", json, "Print JSON");

  CLI::App& list = *app.add_subcommand("list", "Show the operators and the registered kernels");
  list.add_flag("--markdown", markdown, "Print the operators' reference")
      ->excludes(list.add_flag("--json", json, "Print JSON"));

  RunRequest run_request;
  CLI::App& run = *app.add_subcommand("run", "Run an operator on files: run softmax x.npy --dim -1 -o y.npy");
  run.prefix_command()->footer("`kernelry run OPERATOR --help` shows an operator's inputs and attributes.");
  run.add_option("--device", run_request.device, device_help);

  std::string gguf_file;
  CLI::App& show = *app.add_subcommand("show", "Show a GGUF file's metadata and tensors");
  show.add_option("file", gguf_file)->required();
  show.add_flag("--json", json, "Print JSON, with nothing cut short");

  CheckRequest check_request;
  CLI::App& check = *app.add_subcommand("check", "Compile kernels for every target whose compiler is here");
  check.add_option("kernels", check_request.kernels,
                   "Files (.kr, .cu, .hip, .cl, .glsl) or registered kernels");
  check.add_flag("--builtin", check_request.builtin, "Every registered kernel, or those of --dtype");
  check.add_flag("--sample", check_request.sample, "Only one dtype of each registered kernel, in rotation")
      ->needs("--builtin");
  add_repeated(check, "--target", check_request.targets,
               "Only cuda, hip, opencl or glsl; or metal, which is only translated");
  add_source_options(check, check_request.source);

  EmitRequest emit_request;
  CLI::App& emit = *app.add_subcommand("emit", "Print a kernel as a target's code");
  emit.add_option("kernel", emit_request.kernel, "A file or a registered kernel")->required();
  emit.add_option("--target", emit_request.target, "cuda, hip, opencl, glsl, metal, spirv, ptx or ir")
      ->required();
  emit.add_option("--after", emit_request.after, "Print the IR after this: parse, a pass, last or all");
  emit.add_option("-o,--output", emit_request.output, "A file to write");
  emit.add_flag("--wide-index", emit_request.wide_index, "Give index_t 64 bits");
  add_source_options(emit, emit_request.source);

  PrecompileRequest precompile_request;
  CLI::App& precompile =
      *app.add_subcommand("precompile", "Write the binaries that a portable kernel may carry");
  precompile.add_option("kernel", precompile_request.kernel, "A file or a registered kernel")->required();
  add_repeated(precompile, "--target", precompile_request.targets, "spirv or ptx")->required();
  precompile.add_option("-o,--output", precompile_request.output, "The file to write")->required();
  add_source_options(precompile, precompile_request.source);

  CLI::App& cache =
      *app.add_subcommand("cache", "Look at the disk cache of compiled kernels, empty it or fill it");
  cache.require_subcommand(1);
  cache.add_subcommand("info", "Show its folder and size")->add_flag("--json", json, "Print JSON");
  const CLI::App& clear = *cache.add_subcommand("clear", "Remove its entries");
  std::string record;
  CLI::App& warm = *cache.add_subcommand("warm", "Compile the kernels that recorded runs have used");
  warm.add_option("record", record, "A file that KERNELRY_RECORD named")->required();

  BenchRequest bench_request;
  CLI::App& bench = *app.add_subcommand("bench", "Time operators against a copy of the same bytes");
  add_case_options(bench, bench_request, "By default, every device", "the first five");
  bench.add_flag("--json", bench_request.json, "Print JSON");

  CLI::App& tune =
      *app.add_subcommand("tune", "Find and store the fastest settings for bench's cases, or for one call");
  tune.prefix_command()->footer("One call is given as to `run`: tune softmax x.npy --dim 0");
  add_case_options(tune, bench_request, device_help, "all");

  SelftestRequest selftest_request;
  CLI::App& selftest =
      *app.add_subcommand("selftest", "Check every operator on a device against the CPU, and print a report");
  selftest.add_option("operators", selftest_request.operators, "Only these");
  selftest.add_option("--device", selftest_request.device, device_help);
  add_repeated(selftest, "--dtype", selftest_request.dtypes, "By default, f32 and f16");
  selftest.add_flag("--no-speed", selftest_request.skips_speed, "Leave out the timings");

  std::string trace_file;
  CLI::App& trace = *app.add_subcommand("trace", "Summarize a file that KERNELRY_TRACE named");
  trace.add_option("file", trace_file)->required();

  if (!parse(app, std::move(arguments))) return;
  if (cmake_dir) return show_cmake_dir();
  if (app.get_subcommands().empty()) throw CLI::RequiredError("A subcommand");
  for (const std::string& plugin : plugins) load_plugin(utf8_path(plugin));
  if (devices) show_devices(json);
  if (list) show_list(json ? ListFormat::json : markdown ? ListFormat::markdown : ListFormat::text);
  if (run) run_named_operator(run.remaining(), run_request);
  if (show) show_gguf(gguf_file, json);
  if (check) check_kernels(check_request);
  if (emit) emit_kernel(emit_request);
  if (precompile) precompile_kernel(precompile_request);
  if (clear) clear_cache();
  if (warm) std::cout << text_of("Kernels that are ready: ", warm_cache(record), "\n");
  if (cache) show_cache(json);
  if (bench) run_bench(bench_request);
  if (tune && tune.remaining().empty()) {
    tune_cases(bench_request);
  } else if (tune) {
    const std::vector<std::string>& named = bench_request.devices;
    run_named_operator(tune.remaining(), {.device = named.empty() ? "" : named.back(), .tunes = true});
  }
  if (selftest) run_selftest(selftest_request);
  if (trace) std::cout << summarize_trace(utf8_path(trace_file));
}

int report(ErrorCode code, const std::string& message) {
  std::cout.flush();
  std::cerr << "kernelry: " << to_string(code) << ": " << message << '\n';
  return 1;
}

}  // namespace

int run_command(std::vector<std::string> arguments) {
  try {
    run(std::move(arguments));
    return std::cout.flush() ? 0 : report(ErrorCode::bad_file, "standard output cannot be written");
  } catch (const CLI::Error& error) {
    return report(ErrorCode::invalid_argument, text_of(error.what(), " (see --help)"));
  } catch (const Error& error) {
    return report(error.code(), error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    return report(ErrorCode::bad_file, error.what());
  } catch (const std::bad_alloc&) {
    return report(ErrorCode::out_of_memory, "the host has no more memory");
  } catch (const std::exception& error) {
    return report(ErrorCode::launch_failed, error.what());
  }
}

}  // namespace kernelry::cli
