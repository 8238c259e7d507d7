#include "backends/cuda/rtc.hpp"

#include <algorithm>

#include "backends/lowering.hpp"
#include "core/format.hpp"

namespace kernelry::cuda {

RtcApi::RtcApi(const SharedLibrary& library, const std::string& prefix) {
#define KERNELRY_BIND(member, symbol, result, parameters) library.bind(member, (prefix + #symbol).c_str());
  KERNELRY_RTC_ENTRY_POINTS(KERNELRY_BIND)
#undef KERNELRY_BIND
}

void RtcApi::check(int code) const {
  if (code != 0) fail(ErrorCode::compile_failed, "the compiler gave {}", error_string(code));
}

RtcProgram::RtcProgram(const RtcApi& api, const KernelSource& source, std::vector<std::string> options)
    : api_(api), handle_(nullptr, {&api}) {
  std::vector<const char*> header_names;
  std::vector<const char*> header_texts;
  for (const auto& [name, text] : source.headers) {
    header_names.push_back(name.c_str());
    header_texts.push_back(text.c_str());
  }
  ProgramHandle program = nullptr;
  api.check(api.create(&program, source.source.c_str(), backend::display_name(source).c_str(),
                       static_cast<int>(header_names.size()), header_texts.data(), header_names.data()));
  handle_.reset(program);
  // So that a kernel need not be extern "C", and may be a template's instance.
  api.check(api.add_name(program, source.entry_point.c_str()));

  for (const auto& [name, value] : source.defines) options.push_back(formatted("-D{}={}", name, value));
  options.insert(options.end(), source.options.begin(), source.options.end());
  std::vector<const char*> pointers(options.size());
  std::transform(options.begin(), options.end(), pointers.begin(),
                 [](const std::string& option) { return option.c_str(); });
  if (const int code = api.compile(program, static_cast<int>(pointers.size()), pointers.data())) {
    const std::string log = text(api.log_size, api.log);
    throw Error(ErrorCode::compile_failed, log.empty() ? api.error_string(code) : log);
  }
  const char* symbol = nullptr;
  api.check(api.lowered_name(program, source.entry_point.c_str(), &symbol));
  symbol_ = symbol;
}

std::string RtcProgram::bytes(GetSize get_size, Get get) const {
  std::size_t size = 0;
  api_.check(get_size(handle_.get(), &size));
  std::string all(size, '\0');
  if (size > 0) api_.check(get(handle_.get(), all.data()));
  return all;
}

std::string RtcProgram::text(GetSize get_size, Get get) const {
  const std::string all = bytes(get_size, get);
  return all.substr(0, all.find('\0'));
}

bool has_option(const KernelSource& source, std::string_view start) {
  return std::any_of(source.options.begin(), source.options.end(),
                     [&](const std::string& option) { return option.starts_with(start); });
}

}  // namespace kernelry::cuda
