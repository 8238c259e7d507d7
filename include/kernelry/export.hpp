#pragma once

/// Marks what the shared library exports.
#define KERNELRY_API __attribute__((visibility("default")))
