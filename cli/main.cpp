#ifdef _WIN32
#include <fcntl.h>
#include <io.h>

#include <cstdio>
#endif

#include "command.hpp"

int main(int argc, char** argv) {
#ifdef _WIN32
  // The text mode would spoil a binary that is sent to a pipe. It fails only where there is no output.
  _setmode(_fileno(stdout), _O_BINARY);
#endif
  return kernelry::cli::run_command({argv + 1, argv + argc});
}
