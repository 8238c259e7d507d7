#pragma once

/// Marks what the shared library exports. On Windows a caller needs no mark, so one header serves the DLL
/// and the static library.
#if !defined(_WIN32)
#define KERNELRY_API __attribute__((visibility("default")))
#elif defined(KERNELRY_EXPORTS)
#define KERNELRY_API __declspec(dllexport)
#else
#define KERNELRY_API
#endif
