#include <kernelry/registry.hpp>
