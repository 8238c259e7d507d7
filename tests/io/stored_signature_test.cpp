#include <functional>

#include "compiler/dialect.hpp"
#include "runtime/cache/serial.hpp"
#include "support/expect_error.hpp"

namespace kernelry {
namespace {

Signature stored_and_read(const Signature& signature) {
  serial::Writer entry;
  entry(signature);
  Signature result;
  serial::Reader read(entry.bytes);
  read(result);
  return result;
}

TEST(Signature, OneThatALaunchCouldNotTrustIsNotRead) {
  const Signature sound =
      dialect::translate({.source = "kernel k(out f32 y[], i64 n) { y[n] = 1; }"}, {}).signature;
  EXPECT_EQ(stored_and_read(sound).parameters.at(1).name, "n");

  const std::function<void(Signature&)> faults[] = {
      [](Signature& s) { s.block_size = 8; },
      [](Signature& s) { s.block_size = UINT32_MAX; },
      [](Signature& s) { s.workgroup_size.y = 0; },
      [](Signature& s) { s.workgroup_size.z = INT64_MAX; },
      [](Signature& s) { s.status = s.block_size - 4; },
      [](Signature& s) { s.tag = UINT32_MAX; },
      [](Signature& s) { s.first_group[2] = s.block_size; },
      [](Signature& s) { s.group_count[0] = s.block_size; },
      [](Signature& s) { s.parameters[0].offset = s.block_size; },
      [](Signature& s) { s.parameters[0].size = 0; },
      [](Signature& s) { s.parameters[0].alignment = 0; },
      [](Signature& s) { s.parameters[0].dtype = static_cast<DType>(all_dtypes.size()); },
      [](Signature& s) { s.parameters[0].access = static_cast<Access>(3); },
      [](Signature& s) { s.parameters[1].host_size = UINT32_MAX; },
      [](Signature& s) { s.parameters[1].fields[0].type = static_cast<ScalarType>(7); },
      [](Signature& s) { s.parameters[1].fields[0].offset = s.block_size - 4; },
      [](Signature& s) { s.parameters[1].fields[0].host_offset = 1; }};
  for (const auto& fault : faults) {
    Signature damaged = sound;
    fault(damaged);
    EXPECT_ERROR(bad_file, "signature is damaged", stored_and_read(damaged)) << &fault - faults;
  }
}

}  // namespace
}  // namespace kernelry
