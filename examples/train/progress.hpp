#pragma once

#include <unistd.h>

#include <cstdio>
#include <string>

/// A bar that redraws itself on a terminal. Elsewhere, only its last state is printed.
class ProgressBar {
public:
  explicit ProgressBar(std::string label) : label_(std::move(label)) {}

  void show(double fraction) {
    const int filled = static_cast<int>(fraction * width);
    if (is_terminal_ && filled != filled_) draw(filled);
  }

  /// Leaves the line open, for the caller to end.
  void finish() { draw(width); }

private:
  static constexpr int width = 30;

  void draw(int filled) {
    filled_ = filled;
    std::printf("%s%s [%-*s] ", is_terminal_ ? "\r" : "", label_.c_str(), width,
                std::string(filled, '#').c_str());
    std::fflush(stdout);
  }

  std::string label_;
  bool is_terminal_ = isatty(STDOUT_FILENO) != 0;
  int filled_ = -1;
};
