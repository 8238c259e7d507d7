#include "compiler/passes/pipeline.hpp"

#include "compiler/ir/verify.hpp"
#include "compiler/passes/drivers.hpp"
#include "compiler/passes/passes.hpp"
#include "core/settings.hpp"

namespace kernelry::dialect {
namespace {

struct Pass {
  std::string_view name;
  void (*run)(Program& program);
  /// Null for a pass that every target runs.
  bool (*is_needed)(const Target& target) = nullptr;
};

constexpr Pass passes[] = {
    {"drop_dead_code", drop_dead_code},
    {"inline_lambdas", inline_lambdas},
    {"lower_labels", lower_labels},
    {"fix_order", fix_order},
    {"fence_pocl_branches", fence_pocl_branches, may_be_pocl},
    {"add_lavapipe_exits", add_lavapipe_exits, is_lavapipe},
};

}  // namespace

void run_passes(Program& program, const Target& target, const Observer& observe) {
  const bool verifies = environment_flag("KERNELRY_VERIFY_IR");
  const auto finish = [&](std::string_view stage) {
    if (verifies) verify(program, stage);
    if (observe) observe(stage, program);
  };
  finish("parse");
  for (const Pass& pass : passes) {
    if (pass.is_needed != nullptr && !pass.is_needed(target)) continue;
    reporting_rejections([&] { pass.run(program); });
    finish(pass.name);
  }
}

}  // namespace kernelry::dialect
