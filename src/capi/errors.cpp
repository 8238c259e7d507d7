#include <new>

#include "capi/boundary.hpp"
#include "platform/thread_text.hpp"

using namespace kernelry;
using namespace kernelry::capi;

namespace {

platform::ThreadText& last_error() {
  static platform::ThreadText text;
  return text;
}

}  // namespace

kr_status capi::report_exception(const char* function) noexcept {
  const auto report = [&](kr_status status, const char* message) {
    last_error().set({function, ": ", message});
    return status;
  };
  try {
    throw;
  } catch (const Error& error) {
    return report(static_cast<kr_status>(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return report(KR_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    // A kernel's CPU implementation is the user's code, and may throw anything.
    return report(KR_LAUNCH_FAILED, error.what());
  } catch (...) {
    return report(KR_LAUNCH_FAILED, "an exception of an unknown type was thrown");
  }
}

int32_t kr_abi_version() { return KR_ABI_VERSION; }

const char* kr_last_error() { return or_empty(last_error().get()); }

const char* kr_status_name(kr_status status) {
  if (status == KR_OK) return "ok";
  if (status < KR_OK || status > KR_BAD_FILE) return "unknown";
  // The names are literals, so each ends with a NUL.
  return to_string(static_cast<ErrorCode>(status)).data();
}
