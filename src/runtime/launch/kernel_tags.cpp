#include "runtime/launch/kernel_tags.hpp"

#include <functional>

#include "core/append_only_map.hpp"

namespace kernelry {
namespace {

constinit AppendOnlyMap<std::string, std::uint32_t, 256> tags;
constinit std::atomic<std::uint32_t> last_tag = 0;
thread_local const std::string* blamed = nullptr;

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

Blame::Blame(const std::string& name) : outer_(blamed) {
  if (!outer_) blamed = &name;
}

Blame::~Blame() { blamed = outer_; }

std::uint32_t Blame::tag_or(std::uint32_t own) { return blamed ? tag_of(*blamed) : own; }

}  // namespace kernelry
