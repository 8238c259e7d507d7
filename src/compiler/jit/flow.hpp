// A gang's variables and control flow. A test that is the same in every lane is a branch; any other turns
// lanes off. Code runs only while some lane is on, so a uniform mask is true.
#pragma once

#include <functional>

#include "compiler/jit/lanes/gang.hpp"

namespace kernelry::jit {

/// A place that code jumps forward to. It keeps the slots that there were when it was made.
struct Label {
  std::size_t slots;
  /// Each block is still open.
  std::vector<std::pair<IrBlock, std::vector<Lanes>>> arrivals;
};

/// The end of a function, of a loop or of one pass of a loop.
struct Exit {
  Label* label = nullptr;
  /// The mask under which all of it runs.
  std::size_t level = 0;
  /// Whether some lanes may leave it before others, so that it needs a mask of its own.
  bool* diverges = nullptr;
};

/// The shapes of the slots that a loop changes.
using Carried = std::map<std::size_t, Shape>;

/// What a loop changes, and where lanes diverge, shows only after the code that depends on it is written.
/// So the caller keeps those facts, which start as hopeful guesses, and writes the code again while any
/// changes.
class Flow {
public:
  explicit Flow(Gang& gang);

  /// Every scalar of the variables in scope, and the masks: a stack.
  std::vector<Lanes> slots;
  bool has_new_facts = false;

  /// False after a jump.
  bool is_reached() const { return is_reached_; }
  const Lanes& mask() const { return slots[levels_.back().slot]; }
  /// Counts the masks around.
  std::size_t level() const { return levels_.size() - 1; }

  /// Where the body is harmless, running it with no lane on is cheaper than a test.
  void branch(const Lanes& flag, const std::function<void()>& holds, const std::function<void()>& fails,
              bool is_harmless = false);

  /// Runs a body that may `leave` the exit.
  void with_exit(Exit& exit, bool& diverges, const std::function<void()>& body);
  void leave(const Exit& exit);
  void leave_unless(const Lanes& flag, const Exit& exit);

  /// Runs the body until it leaves an exit.
  void repeat(Carried& carried, const std::function<void()>& body);

  /// Lets code follow an endless loop.
  void pretend_reached(std::size_t slot_count);

private:
  struct Level {
    std::size_t slot;
    Label* end;
  };

  void jump(Label& label);
  void jump_unless(Ir test, Label& label);
  void arrive(Label& label);
  void under_mask(const Lanes& mask, Label& end, const std::function<void()>& body);
  void under_same_mask(const std::function<void()>& body);
  void note_divergence(const Exit& exit);

  Gang& gang_;
  Code& code_ = gang_.code;
  std::vector<Level> levels_;
  bool is_reached_ = true;
};

}  // namespace kernelry::jit
