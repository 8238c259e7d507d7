#include "runtime/kernel_tags.hpp"

#include <functional>

#include "runtime/append_only_map.hpp"

namespace kernelry {
namespace {

constinit AppendOnlyMap<std::string, std::uint32_t, 256> tags;
constinit std::atomic<std::uint32_t> last_tag = 0;

}  // namespace

std::uint32_t tag_of(const std::string& name) {
  const std::uint64_t hash = std::hash<std::string>()(name);
  const std::uint32_t* known = tags.find(hash, name);
  return known ? *known : tags.add(hash, name, ++last_tag);
}

std::string tagged_name(std::uint32_t tag) {
  std::string found = "a kernel";
  tags.for_each([&](const std::string& name, std::uint32_t other) {
    if (other == tag) found = name;
  });
  return found;
}

}  // namespace kernelry
