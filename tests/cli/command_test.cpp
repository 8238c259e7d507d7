// Runs the kernelry command that lies beside this program.
#ifndef _WIN32
#include <sys/stat.h>
#include <sys/wait.h>
#endif

#include <nlohmann/json.hpp>

#include "io/files.hpp"
#include "io/gguf_bytes.hpp"
#include "ops/values.hpp"
#include "platform/utf8_path.hpp"

namespace kernelry {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::StartsWith;

class Command : public FileTest {
protected:
  void SetUp() override {
    if (!exists(program_)) GTEST_SKIP() << program_ << " is not built";
    save_npy(path("x.npy"), tensor_of({0, 1, 2, 3, 4, 8}, {2, 3}, Device::cpu()));
  }

  /// In the test's folder, with a cache of its own there.
#ifdef _WIN32
  int run(std::string arguments) const {
    std::ranges::replace(arguments, '\'', '"');
    const std::string line =
        "cd /d \"" + path("").string() +
        "\" && set \"KERNELRY_DEVICE=cpu\" && set \"KERNELRY_CACHE_DIR=" + path("cache").string() +
        "\" && \"" + program_.string() + "\" " + arguments + " >out 2>err";
    return _wsystem(platform::utf8_path(line).c_str());
  }
#else
  int run(const std::string& arguments, const std::string& limits = "") const {
    const std::string line = limits + "cd '" + path("").string() +
                             "' && KERNELRY_DEVICE=cpu KERNELRY_CACHE_DIR=\"$PWD/cache\" '" +
                             program_.string() + "' " + arguments + " >out 2>err";
    const int status = std::system(line.c_str());
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }
#endif

  std::string output_of(const std::string& arguments) const {
    EXPECT_EQ(run(arguments), 0) << arguments << ": " << contents_of(path("err"));
    return contents_of(path("out"));
  }

  std::string error_of(const std::string& arguments) const {
    EXPECT_EQ(run(arguments), 1) << arguments;
    return contents_of(path("err"));
  }

  nlohmann::json json_of(const std::string& arguments) const {
    return nlohmann::json::parse(output_of(arguments + " --json"));
  }

private:
  std::filesystem::path program_ =
      test::own_program().replace_filename("kernelry").replace_extension(test::own_program().extension());
};

TEST_F(Command, HasHelpEverywhere) {
  for (const std::string name :
       {"", "devices", "list", "run", "check", "emit", "cache", "cache info", "bench"}) {
    EXPECT_THAT(output_of(name + " --help"), HasSubstr("Usage: kernelry " + name));
  }
  EXPECT_THAT(output_of("run gelu --help"), HasSubstr("--approximate none|tanh"));
  for (const char* wrong : {"", "fly", "devices --fast", "cache", "emit x.kr", "run", "check"}) {
    EXPECT_THAT(error_of(wrong), StartsWith("kernelry: invalid_argument: "));
  }
}

TEST_F(Command, ShowsAGgufFileAndRunsOnItsTensors) {
  write("x.gguf", test::small_gguf());
  EXPECT_THAT(output_of("show x.gguf"), ContainsRegex("other. +Q2_K .not supported. +.256."));
  EXPECT_EQ(json_of("show x.gguf")["metadata"]["nested"], nlohmann::json::parse("[[0.5], []]"));
  EXPECT_THAT(output_of("run dequantize x.gguf:blocks"), StartsWith("y: f32 [1, 32] 0 1 2 3"));
  EXPECT_THAT(output_of("run sum x.gguf:ones"), StartsWith("y: f32 [] 2"));
  EXPECT_THAT(error_of("run sum x.gguf:blocks"), HasSubstr("is q8_0, which this call does not take"));
  EXPECT_THAT(error_of("run dequantize x.gguf:blocks --format mxfp4"), HasSubstr("is q8_0"));
  EXPECT_THAT(error_of("run sum x.gguf"), HasSubstr("name one as FILE.gguf:NAME"));
  EXPECT_THAT(error_of("run sum x.npy -o x.gguf"), HasSubstr("results go to .npy or .safetensors"));
}

TEST_F(Command, ListsDevicesOperatorsAndKernels) {
  EXPECT_THAT(output_of("devices"), HasSubstr("The best device is cpu"));
  EXPECT_EQ(json_of("devices")["backends"].back()["devices"][0]["device"], "cpu");
  EXPECT_THAT(output_of("list"), HasSubstr("softmax(x, dim=-1) -> y"));
  const nlohmann::json list = json_of("list");
  // This process also has the operators that other tests declare.
  const auto is_built_in = [](const Operator* op) { return !op->info().name.starts_with("outsider."); };
  EXPECT_EQ(list["operators"].size(), std::ranges::count_if(list_operators(), is_built_in));
  EXPECT_THAT(list["kernels"], testing::Contains("softmax_softmax_bf16"));
}

TEST_F(Command, RunsOperators) {
  output_of("run softmax x.npy --dim -2 -o y.npy --device cpu");
  EXPECT_TRUE(is_close(load_npy(path("y.npy")), values_of(softmax(load_npy(path("x.npy")), {.dim = 0}))));
  EXPECT_EQ(output_of("run sum --dim 0,-1 --keepdim x.npy"), "y: f32 [1, 1] 18\n");
  EXPECT_EQ(output_of("run matmul x.npy x.npy --transpose-b"), "y: f32 [2, 2] 5 20 20 89\n");
  EXPECT_EQ(output_of("run full --shape '' --value -inf"), "y: f32 [] -inf\n");
  EXPECT_EQ(output_of("run full --shape 1 --value 9007199254740993 --dtype i64"),
            "y: i64 [1] 9007199254740993\n");
}

TEST_F(Command, RunReadsAndWritesSeveralTensors) {
  output_of("run full --shape 3 --value 1 -o weights.safetensors:w");
  output_of("run layer_norm x.npy weights.safetensors:w -o all.safetensors");
  EXPECT_TRUE(is_close(load_safetensors(path("all.safetensors"), "mean"), {1, 5}));
  output_of("run layer_norm x.npy weights.safetensors -o y.npy -o mean.npy");
  EXPECT_TRUE(is_close(load_npy(path("mean.npy")), {1, 5}));
  output_of("run adamw_step x.npy x.npy x.npy x.npy --step 1 -o state.safetensors");
  EXPECT_THAT(load_safetensors(path("state.safetensors")),
              testing::ElementsAre(testing::Key("m"), testing::Key("p"), testing::Key("v")));
}

TEST_F(Command, AnOutputKeepsAllElseInItsFile) {
  NamedTensors model{{"w", full({.shape = 3, .value = -2, .device = Device::cpu()})}};
  model.metadata["format"] = "pt";
  save_safetensors(path("model.safetensors"), model);
  output_of("run relu model.safetensors:w -o model.safetensors");
  output_of("run neg model.safetensors:w -o model.safetensors:z");
  const NamedTensors saved = load_safetensors(path("model.safetensors"));
  EXPECT_TRUE(is_close(saved.at("w"), {-2, -2, -2}));
  EXPECT_TRUE(is_close(saved.at("y"), {0, 0, 0}));
  EXPECT_TRUE(is_close(saved.at("z"), {2, 2, 2}));
  EXPECT_EQ(saved.metadata, model.metadata);

  write("damaged.safetensors", "old");
  EXPECT_THAT(error_of("run relu x.npy -o damaged.safetensors"), HasSubstr("bad_file"));
  EXPECT_EQ(contents_of(path("damaged.safetensors")), "old");
}

TEST_F(Command, LooksForHeadersInTheFoldersThatItIsGiven) {
  create_directories(path("include/deep"));
  write("include/deep/a.h", "#include \"b.h\"\n");
  write("include/deep/b.h", "#define SEVEN 7\n");
  write("k.kr", "#include \"deep/a.h\"\nkernel k(out i32 y[]) { y[0] = SEVEN; }");
  write("k.cu", "#include <deep/a.h>\n__global__ void k(int* y) { y[0] = SEVEN; }");
  EXPECT_THAT(error_of("check k.kr --target glsl"), HasSubstr("deep/a.h"));
  EXPECT_THAT(output_of("check k.kr --target glsl -I include"), HasSubstr("k.kr: ok"));
  EXPECT_THAT(output_of("check k.cu --entry k --parameters 'out i32 y[]' -I include"), HasSubstr("k.cu: ok"));
}

TEST_F(Command, AFailedRunNamesTheCauseAndLeavesTheOutput) {
  write("y.npy", "old");
  write("cut.npy", contents_of(path("x.npy")).substr(0, 130));
  const std::pair<std::string, std::string> failures[] = {
      {"softmin x.npy", "kernel_not_found: "},
      {"softmax", "invalid_argument: softmax: x is missing"},
      {"softmax x.npy x.npy", "invalid_argument: softmax: 2 inputs"},
      {"softmax x.npy --dim 2", "invalid_argument: softmax: "},
      {"softmax x.npy --dim last", "invalid_argument: softmax: dim: 'last'"},
      {"softmax x.npy --axis 0", "invalid_argument: "},
      {"softmax x.npy -o z.npy", "invalid_argument: softmax: 2 outputs"},
      {"softmax x.npy --device abacus", "invalid_argument: "},
      {"softmax missing.npy", "bad_file: missing.npy"},
      {"softmax cut.npy", "bad_file: cut.npy: is cut short"},
      {"cast x.npy --dtype bf16", "unsupported_dtype: "},
      {"layer_norm x.npy x.npy -o zone/a.npy", "bad_file: zone/a.npy"}};
  for (const auto& [arguments, message] : failures) {
    EXPECT_THAT(error_of("run " + arguments + " -o y.npy"), StartsWith("kernelry: " + message));
    EXPECT_EQ(contents_of(path("y.npy")), "old");
  }
  // The cast is compiled before its result is refused.
  std::filesystem::remove_all(path("cache"));
  EXPECT_EQ(file_count(), 5);
}

#ifndef _WIN32  // mingw-w64's library has no links, and Windows no modes.
TEST_F(Command, SeveralOutputsKeepTheirLinksPermissionsAndPipes) {
  namespace fs = std::filesystem;
  output_of("run full --shape 3 --value 1 -o w.npy");
  create_symlink(write("private.npy", "old"), path("link.npy"));
  permissions(path("private.npy"), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_THAT(error_of("run layer_norm x.npy w.npy -o private.npy -o link.npy"), HasSubstr("two files"));
  EXPECT_EQ(contents_of(path("private.npy")), "old");

  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  std::fstream pipe(path("pipe"));
  output_of("run layer_norm x.npy w.npy -o pipe -o link.npy");
  ASSERT_TRUE(is_fifo(path("pipe")) && is_symlink(path("link.npy")));
  EXPECT_EQ(pipe.get(), 0x93);
  EXPECT_TRUE(is_close(load_npy(path("private.npy")), {1, 5}));
  EXPECT_EQ(status(path("private.npy")).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}
#endif

TEST_F(Command, ChecksAndEmitsFiles) {
  create_directory(path("my kernels"));
  write("my kernels/twice.kr", "real twice(real x) { return x * FACTOR; }");
  write("my kernels/two.kr", R"(#include "twice.kr"
kernel first(inout T x[]) { x[global_id(0)] = twice(x[global_id(0)]); }
kernel second(out T x[]) { x[0] = 1; })");
  EXPECT_THAT(output_of("check 'my kernels/two.kr' -D FACTOR=2 --dtype bf16 --target glsl"),
              testing::AllOf(ContainsRegex("first: ok .*glsl"), ContainsRegex("second: ok .*glsl")));
  EXPECT_THAT(
      error_of("check 'my kernels/two.kr' --target glsl"),
      testing::AllOf(ContainsRegex("twice.kr:1:33: .*FACTOR"), HasSubstr("\nkernelry: compile_failed: ")));
  EXPECT_THAT(error_of("check missing.kr"), StartsWith("kernelry: bad_file: missing.kr"));

  EXPECT_THAT(output_of("emit 'my kernels/two.kr' --entry second --target cuda"), HasSubstr("__global__"));
  output_of("emit softmax_softmax_f16 --target spirv -o softmax.spv");
#ifndef _WIN32  // Windows has no limit on the size of a process's files.
  const std::string emitted = contents_of(path("softmax.spv"));
  EXPECT_EQ(run("emit softmax_softmax_f32 --target glsl -o softmax.spv", "trap '' XFSZ; ulimit -f 1; "), 1);
  EXPECT_EQ(contents_of(path("softmax.spv")), emitted);
#endif
  EXPECT_THAT(contents_of(path("softmax.spv")), StartsWith("\x03\x02\x23\x07"));
  EXPECT_THAT(error_of("emit softmax_f8 --target glsl"), StartsWith("kernelry: kernel_not_found: "));
  EXPECT_THAT(error_of("emit softmax_softmax_f16 --target basic"),
              StartsWith("kernelry: invalid_argument: "));
}

TEST_F(Command, TakesPathsThatAreNotAscii) {
  output_of("run neg x.npy -o é字.safetensors:w");
  write("ж.json", R"({"weight_map": {"w": "é字.safetensors"}})");
  EXPECT_EQ(output_of("run sum ж.json:w"), "y: f32 [] -18\n");
  write("字.gguf", test::small_gguf());
  EXPECT_THAT(output_of("show 字.gguf"), HasSubstr("Q2_K"));

  create_directory(path("ж"));
  write("ж/é.kr", "#include \"字.kr\"");
  write("ж/字.kr", "kernel one(out T x[]) { x[0] = 1; }");
  output_of("emit ж/é.kr --target glsl -o é.glsl");
  EXPECT_THAT(contents_of(path("é.glsl")), HasSubstr("#version"));
  write("字.kr", "#include \"other é.kr\"");
  write("ж/other é.kr", "kernel two(out T x[]) { x[0] = 2; }");
  output_of("check 字.kr -I ж --target glsl");
  EXPECT_THAT(error_of("check жж.kr"), HasSubstr("bad_file: жж.kr"));
}

TEST_F(Command, BenchesEveryCase) {
  const nlohmann::json report = json_of("bench --device cpu --case all --shape 9,33")[0];
  EXPECT_EQ(report["cases"][4]["case"], "layer_norm");
  const nlohmann::json& add = report["cases"][0];
  EXPECT_NEAR(add["gb_per_s"].get<double>() * add["ms"].get<double>() * 1e6, 3 * 9 * 33 * 4, 1e-6);
  EXPECT_THAT(output_of("bench --device cpu --case sum --shape 9,33 --dtype f16"),
              HasSubstr("share of copy"));
  EXPECT_THAT(error_of("bench --case fly"), HasSubstr("no case 'fly'"));
  EXPECT_THAT(error_of("bench --device cpu --shape 9"), HasSubstr("two sizes"));
}

class CommandOnGpu : public Command, public testing::WithParamInterface<std::string> {};

TEST_P(CommandOnGpu, ASecondProcessCompilesNothingUntilTheCacheIsCleared) {
  if (run("run relu x.npy --device " + GetParam()) != 0) {
    ASSERT_THAT(contents_of(path("err")), HasSubstr("backend_not_available"));
    GTEST_SKIP() << contents_of(path("err"));
  }
  test::set_variable("KERNELRY_RECORD", path("run.record").string());
  output_of("run relu x.npy --device " + GetParam());
  test::set_variable("KERNELRY_RECORD", "");
  output_of("cache clear");
  // The other is the CPU's cast, for printing the result.
  EXPECT_THAT(output_of("cache warm run.record"), HasSubstr("ready: 2\n"));
  EXPECT_EQ(json_of("cache info")["entries"], 2);

  const std::string bench = "bench --case add --shape 8,64 --device " + GetParam();
  EXPECT_GT(json_of(bench)[0]["compilations"], 0);
  const nlohmann::json again = json_of(bench)[0];
  EXPECT_EQ(again["compilations"], 0);
  EXPECT_EQ(again["kernel_load"]["from"], "disk");
  EXPECT_GT(json_of("cache info")["entries"], 0);
  output_of("cache clear");
  EXPECT_EQ(json_of("cache info")["entries"], 0);
}

KERNELRY_TEST_ON_EVERY_GPU(CommandOnGpu);

TEST_F(Command, TunesAndSummarizesTraces) {
  EXPECT_THAT(output_of("tune --case add --case sum --shape 8,8"),
              ContainsRegex("\\[2/2\\] sum, f32 .* on cpu"));
  EXPECT_THAT(output_of("tune cumsum x.npy --dim 0"), HasSubstr("no choices"));
  EXPECT_THAT(error_of("tune --case nothing"), HasSubstr("there is no case 'nothing'"));
  {
    const Profiler profiler;
    relu(load_npy(path("x.npy")));
    profiler.save(path("trace.json"));
  }
  EXPECT_THAT(output_of("trace trace.json"),
              ContainsRegex("GB/s +variant\n.*relu +cpu +1 .*elementwise=cpu"));
  EXPECT_THAT(error_of("trace x.npy"), HasSubstr("bad_file"));
}

}  // namespace
}  // namespace kernelry
