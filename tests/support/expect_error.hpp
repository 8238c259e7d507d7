#pragma once

#include <functional>
#include <string_view>

#include <gtest/gtest.h>

#include <kernelry/error.hpp>

namespace kernelry {

inline testing::AssertionResult fails_with(const std::function<void()>& action, ErrorCode code,
                                           std::string_view text) {
  try {
    action();
  } catch (const Error& error) {
    if (error.code() == code && std::string_view(error.what()).find(text) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "threw " << to_string(error.code()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "threw nothing";
}

}  // namespace kernelry

/// EXPECT_ERROR(invalid_argument, "part of the message", statement);
#define EXPECT_ERROR(code, text, ...) \
  EXPECT_TRUE(::kernelry::fails_with([&] { __VA_ARGS__; }, ::kernelry::ErrorCode::code, text))
