#include "runtime/launch/kernel_tags.hpp"

#include <functional>

#include "core/append_only_map.hpp"

namespace kernelry {
namespace {

constinit AppendOnlyMap<std::string, std::uint32_t, 256> tags;
constinit std::atomic<std::uint32_t> last_tag = 0;
thread_local Blame* blamed = nullptr;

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

Blame::Blame(const std::string& name) : name_(name) {
  if (blamed == nullptr) blamed = this;
}

Blame::~Blame() {
  if (blamed == this) blamed = nullptr;
}

std::uint32_t Blame::tag_or(std::uint32_t own) {
  if (blamed == nullptr) return own;
  blamed->may_have_failed_ = true;
  return tag_of(blamed->name_);
}

}  // namespace kernelry
