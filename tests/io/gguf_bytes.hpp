#pragma once

#include <cstdint>
#include <string>

namespace kernelry::test {

/// It has the keys "count" (-7), "name" ("tiny") and "nested" ([[0.5], []]). Its tensors are "ones", two f32;
/// "blocks", one row of q8_0 with the weights 0 to 31; and "other", of Q2_K.
inline std::string small_gguf() {
  std::string bytes = "GGUF";
  const auto put = [&](auto... values) {
    (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  };
  const auto text = [&](const std::string& value) { put(value.size()), bytes += value; };
  const auto align = [&] { bytes.resize((bytes.size() + 31) / 32 * 32); };
  using Count = std::uint64_t;
  put(3, Count{3}, Count{3});
  text("count"), put(5, -7);
  text("name"), put(8), text("tiny");
  text("nested"), put(9, 9, Count{2}, 6, Count{1}, 0.5F, 8, Count{0});
  text("ones"), put(1, Count{2}, 0, Count{0});
  text("blocks"), put(2, Count{32}, Count{1}, 8, Count{32});
  text("other"), put(1, Count{256}, 10, Count{96});
  align(), put(1.F, 1.F);
  align(), put(std::uint16_t{0x3c00});
  for (char code = 0; code < 32; ++code) put(code);
  align(), bytes.append(84, 0);
  return bytes;
}

}  // namespace kernelry::test
