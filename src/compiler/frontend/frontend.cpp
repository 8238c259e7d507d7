#include "compiler/frontend/frontend.hpp"

#include "compiler/frontend/parser/parser.hpp"
#include "compiler/frontend/text/preprocessor.hpp"

namespace kernelry::dialect {
namespace {

void check_workgroup_size(Dim3 size) {
  const auto fits = [](std::int64_t threads) { return threads >= 1 && threads <= max_workgroup_threads; };
  if (!fits(size.x) || !fits(size.y) || !fits(size.z) || !fits(size.product())) {
    fail(ErrorCode::invalid_argument, "a workgroup has 1 to {} threads, not {} x {} x {}",
         max_workgroup_threads, size.x, size.y, size.z);
  }
}

/// What the library must know of the kernel and its target.
void define_target(Preprocessor& preprocessor, const KernelSource& source, const Target& target) {
  const auto define = [&](std::string_view name, std::int64_t value) {
    preprocessor.define(name, std::to_string(value));
  };
  const bool is_cuda = target.language == Language::cuda || target.language == Language::hip;
  const bool is_cpu = target.language == Language::portable;
  const bool is_glsl = target.language == Language::glsl;
  define("GROUP_SIZE", source.workgroup_size.product());
  define("SUBGROUP_SIZE", subgroup_size(source, target));
  define("KR_CPU", is_cpu);
  define("KR_CUDA", target.language == Language::cuda);
  define("KR_GLSL", is_glsl);
  define("KR_NVIDIA", target.is_nvidia);
  define("KR_AMPERE", target.is_ampere_or_later);
  define("KR_F32_ATOMIC_ADD", is_cuda || is_cpu || (is_glsl ? target.has_f32_atomic_add : target.is_nvidia));
  define("KR_F64_ATOMIC_ADD", is_cuda || is_cpu);
  define("KR_LOOP_LIMIT_STATUS", loop_limit_status);
  define("KR_STATUS_WORDS", sizeof(KernelStatus) / sizeof(std::uint32_t));
  define("KR_PRINT_WORDS", print_log_words);
  define("INVALID_ARGUMENT", static_cast<int>(ErrorCode::invalid_argument));
  define("INDEX_OUT_OF_RANGE", static_cast<int>(ErrorCode::index_out_of_range));
  define("LAUNCH_FAILED", static_cast<int>(ErrorCode::launch_failed));
}

Location file_of(const KernelSource& source) {
  return {source.file_name.empty() ? std::string_view("<source>") : source.file_name};
}

/// The library of tiles is parsed only for a source that names such a type.
bool has_tiles(std::span<const Token> tokens) {
  for (Cursor cursor(tokens); !cursor.at_end();) {
    if (cursor.next().is("tile") && cursor.peek().is("<") &&
        (cursor.peek(2).is(",") || cursor.peek(1).is("typeof")))
      return true;
  }
  return false;
}

/// It has a preprocessor of its own, which knows none of the source's macros.
std::vector<Token> tile_library(Program& program, const KernelSource& source, const Target& target,
                                const TilePlan& plan) {
  Preprocessor preprocessor(source.headers, program.texts);
  define_target(preprocessor, source, target);
  for (const auto& [name, value] : plan.macros()) preprocessor.define(name, std::to_string(value));
  program.matrix_unit = plan.unit;
  if (const auto given = source.defines.find("KR_RESIDENT_GROUPS"); given != source.defines.end()) {
    const std::string& text = given->second;
    if (text.size() != 1 || text[0] < '0' || text[0] > '8')
      fail(ErrorCode::compile_failed, "KR_RESIDENT_GROUPS is {}, and must be from 0 to 8", text);
    program.resident_groups = text[0] - '0';
  }
  program.matrix_operand = plan.operand;
  return preprocessor.run("#include \"compiler/library/tiles.kr\"", {.in_library = true});
}

/// False if the plan has been revised, so that the source must be parsed again.
bool parse(Program& program, const KernelSource& source, const Specialization& specialization, Entry entry,
           TilePlan& plan) {
  const Target& target = specialization.target;
  Preprocessor preprocessor(source.headers, program.texts);
  Parser parser(program, source, specialization, plan);
  std::vector<Token> library;
  if (entry != Entry::parameters) {
    check_workgroup_size(source.workgroup_size);
    define_target(preprocessor, source, target);
    library = preprocessor.run("#include \"compiler/library/prelude.kr\"", {.in_library = true});
    parser.parse_library(library);
  }
  // After the library, which they must not change.
  for (const auto& [name, value] : source.defines) preprocessor.define(name, value);
  if (entry == Entry::parameters) {
    parser.select_parameters(preprocessor.run(source.parameters, {"<parameters>"}));
    return true;
  }

  const Location file = file_of(source);
  const std::vector<Token> tokens = preprocessor.run(source.source, file);
  std::vector<Token> tiles;
  if (has_tiles(tokens)) parser.parse_library(tiles = tile_library(program, source, target, plan));
  parser.parse_file(tokens);
  if (entry == Entry::signature) parser.select_signature(source.entry_point, file);
  if (entry != Entry::kernel) return true;
  parser.select_kernel(source.entry_point, file);
  if (!tiles.empty() && plan.revise(parser.tile_use())) return false;
  parser.check_helpers(file.file);
  if (target.loop_limit > 0) program.epilogue = parser.library_function("kr_check_loop_limit");
  return true;
}

/// The tokens from the kernel of that name on; from the first kernel, for no name.
std::span<const Token> from_kernel(std::span<const Token> tokens, std::string_view name) {
  for (Cursor cursor(tokens); !cursor.at_end();) {
    if (!cursor.next().is("kernel")) continue;
    cursor.accept("void");
    if (name.empty() || cursor.peek().is(name)) return tokens.last(cursor.remaining());
  }
  return {};
}

}  // namespace

int subgroup_size(const KernelSource& source, const Target& target) {
  return source.workgroup_size.product() % target.subgroup_size == 0 ? target.subgroup_size : 1;
}

std::optional<std::size_t> dtype_parameter(const KernelSource& source) {
  const bool is_portable = source.language == Language::portable;
  std::deque<std::string> texts;
  Preprocessor preprocessor(source.headers, texts);
  const std::vector<Token> tokens = reporting_rejections([&] {
    if (is_portable) define_target(preprocessor, source, {});
    for (const auto& [name, value] : source.defines) preprocessor.define(name, value);
    return is_portable ? preprocessor.run(source.source, file_of(source))
                       : preprocessor.run(source.parameters, {"<parameters>"});
  });
  std::size_t position = 0;
  bool is_buffer = false;
  bool is_optional = false;
  std::ptrdiff_t open_templates = 0;
  std::optional<std::size_t> first_optional;
  for (const Token& token :
       is_portable ? from_kernel(tokens, source.entry_point) : after_declarations(tokens)) {
    if (token.is("{")) break;
    if (token.is("T") && is_buffer && !is_optional) return position;
    if (token.is("T") && is_buffer && !first_optional) first_optional = position;
    // The angles of a comparison or a shift stand in an array's length, and no buffer's.
    open_templates =
        token.is("]") ? 0 : open_templates + token.is("<") - token.is(">") - (token.is(">>") ? 2 : 0);
    const bool ends_parameter = token.is(",") && open_templates <= 0;
    position += ends_parameter;
    is_buffer = token.is("in") || token.is("out") || token.is("inout") || (is_buffer && !ends_parameter);
    is_optional = token.is("optional") || (is_optional && !ends_parameter);
  }
  return first_optional;
}

std::unique_ptr<Program> check(const KernelSource& source, const Specialization& specialization, Entry entry,
                               const Observer& observe) {
  TilePlan plan(specialization.target, source);
  std::unique_ptr<Program> program;
  do {
    program = std::make_unique<Program>(specialization.wide_index);
  } while (!reporting_rejections([&] { return parse(*program, source, specialization, entry, plan); }));
  run_passes(*program, specialization.target, observe);
  return program;
}

}  // namespace kernelry::dialect
