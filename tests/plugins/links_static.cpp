#include <kernelry/plugin.hpp>
#include <kernelry/registry.hpp>

KERNELRY_PLUGIN;

const kernelry::Registration lost{{"links_static", "lost"}, {.source = "kernel lost() {}"}};
