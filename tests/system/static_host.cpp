// Linked statically: a plugin would join another registry than this program's, so it is refused.
#include <cstdio>

#include <kernelry/error.hpp>
#include <kernelry/plugin.hpp>

int main(int /*count*/, char** arguments) try {
  kernelry::load_plugin(arguments[1]);
} catch (const kernelry::Error& error) {
  std::puts(error.what());
}
