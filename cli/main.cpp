#include "command.hpp"

int main(int argc, char** argv) { return kernelry::cli::run_command({argv + 1, argv + argc}); }
