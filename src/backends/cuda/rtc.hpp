// What NVRTC and hipRTC have in common.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include <kernelry/source.hpp>

#include "platform/shared_library.hpp"

namespace kernelry::cuda {

using ProgramHandle = struct OpaqueProgram*;
using Strings = const char* const*;

// Each symbol follows the prefix nvrtc or hiprtc.
#define KERNELRY_RTC_ENTRY_POINTS(X)                                                               \
  X(error_string, GetErrorString, const char*, (int))                                              \
  X(create, CreateProgram, int, (ProgramHandle*, const char*, const char*, int, Strings, Strings)) \
  X(destroy, DestroyProgram, int, (ProgramHandle*))                                                \
  X(add_name, AddNameExpression, int, (ProgramHandle, const char*))                                \
  X(lowered_name, GetLoweredName, int, (ProgramHandle, const char*, const char**))                 \
  X(compile, CompileProgram, int, (ProgramHandle, int, Strings))                                   \
  X(log_size, GetProgramLogSize, int, (ProgramHandle, std::size_t*))                               \
  X(log, GetProgramLog, int, (ProgramHandle, char*))

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define KERNELRY_RTC_MEMBER(member, symbol, result, parameters) result(*member) parameters = nullptr;

struct RtcApi {
  RtcApi(const SharedLibrary& library, const std::string& prefix);

  /// Throws compile_failed.
  void check(int code) const;

  KERNELRY_RTC_ENTRY_POINTS(KERNELRY_RTC_MEMBER)
};

struct Compiled {
  /// A CUBIN, PTX, or one of AMD's code objects.
  std::string code;
  /// The entry point, as the code names it.
  std::string symbol;
};

class RtcProgram {
public:
  /// Compiles with these options, and then the source's. Throws compile_failed, with the compiler's log.
  RtcProgram(const RtcApi& api, const KernelSource& source, std::vector<std::string> options);

  /// The entry point, as the code names it.
  const std::string& symbol() const { return symbol_; }

  using GetSize = int (*)(ProgramHandle, std::size_t*);
  using Get = int (*)(ProgramHandle, char*);
  std::string bytes(GetSize get_size, Get get) const;
  std::string text(GetSize get_size, Get get) const;

private:
  struct Destroy {
    const RtcApi* api;
    void operator()(ProgramHandle program) const { api->destroy(&program); }
  };

  const RtcApi& api_;
  std::unique_ptr<OpaqueProgram, Destroy> handle_;
  std::string symbol_;
};

/// Whether one of the source's options starts with the text.
bool has_option(const KernelSource& source, std::string_view start);

}  // namespace kernelry::cuda
