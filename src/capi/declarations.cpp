// The operators' declarations, from which a binding is generated.
#include <deque>
#include <mutex>

#include <kernelry/operator.hpp>
#include <kernelry/plugin.hpp>

#include "capi/handles.hpp"
#include "platform/utf8_path.hpp"

using namespace kernelry;
using namespace kernelry::capi;

namespace {

/// It ends with a null.
using Strings = std::vector<const char*>;

Strings strings_of(const std::vector<std::string>& texts) {
  Strings strings(texts.size() + 1);
  std::transform(texts.begin(), texts.end(), strings.begin(), [](const auto& text) { return text.c_str(); });
  return strings;
}

/// A declaration, with its lists as C reads them.
struct Listed {
  explicit Listed(const Operator* op)
      : info(&op->info()), aliases(strings_of(info->aliases)), results(strings_of(info->results)) {
    for (const AttributeInfo& attribute : info->attributes) choices.push_back(strings_of(attribute.choices));
  }

  const OperatorInfo* info;
  Strings aliases;
  Strings results;
  std::vector<Strings> choices;
};

template <class Items>
const auto& item(const Items& items, std::size_t position, std::string_view name) {
  if (position >= items.size()) refuse("{} is {}, and there are {}", name, position, items.size());
  return items[position];
}

/// It only grows, so that numbers and strings stay valid as operators are added.
class Listing {
public:
  std::size_t count() {
    const std::vector<const Operator*> operators = list_operators();
    const std::lock_guard lock(mutex_);
    for (const Operator* op : operators) {
      if (numbers_.try_emplace(op, listed_.size()).second) listed_.emplace_back(op);
    }
    return listed_.size();
  }

  std::size_t number_of(const Operator& op) {
    count();
    const std::lock_guard lock(mutex_);
    return numbers_.at(&op);
  }

  const Listed& at(std::size_t number) {
    count();
    const std::lock_guard lock(mutex_);
    return item(listed_, number, "op");
  }

private:
  std::mutex mutex_;
  std::deque<Listed> listed_;
  std::map<const Operator*, std::size_t> numbers_;
};

Listing& listing() {
  static Listing& all = *new Listing;
  return all;
}

/// It borrows from the attribute.
struct ValueOf {
  kr_value operator()(std::monostate) const { return {}; }
  kr_value operator()(bool value) const { return {KR_TAG_BOOLEAN, 0, {.integer = value}}; }
  kr_value operator()(std::int64_t value) const { return {KR_TAG_INTEGER, 0, {.integer = value}}; }
  kr_value operator()(double value) const { return {KR_TAG_NUMBER, 0, {.number = value}}; }
  kr_value operator()(const std::string& value) const {
    return {KR_TAG_STRING, 0, {.string = value.c_str()}};
  }
  kr_value operator()(const Integers& values) const {
    return {KR_TAG_INTEGERS, static_cast<std::uint32_t>(values.size()), {.integers = values.begin()}};
  }
  kr_value operator()(DType value) const { return {KR_TAG_DTYPE, 0, {.integer = static_cast<int>(value)}}; }
  kr_value operator()(Device value) const { return {KR_TAG_DEVICE, 0, {.device = handle_of(value)}}; }
  /// No default is one of these.
  kr_value operator()(Unsigned) const { return {}; }
  kr_value operator()(const Tensor&) const { return {}; }
};

}  // namespace

kr_status kr_load_plugin(const char* path) {
  return guarded([&] { load_plugin(platform::utf8_path(required(path, "path"))); });
}

kr_status kr_operator_count(size_t* count) {
  return give(count, [] { return listing().count(); });
}

kr_status kr_operator_find(const char* name, size_t* op) {
  return give(op, [&] { return listing().number_of(find_operator(required(name, "name"))); });
}

kr_status kr_operator_get_info(size_t op, kr_operator_info* info) {
  return give_struct(info, "info", [&] {
    const Listed& listed = listing().at(op);
    const OperatorInfo& declared = *listed.info;
    std::uint32_t dtypes = 0;
    for (const DType dtype : declared.dtypes) dtypes |= 1U << static_cast<int>(dtype);
    return kr_operator_info{.name = declared.name.c_str(),
                            .family = declared.family.c_str(),
                            .help = declared.help.c_str(),
                            .aliases = listed.aliases.data(),
                            .results = listed.results.data(),
                            .input_count = declared.inputs.size(),
                            .attribute_count = declared.attributes.size(),
                            .result_count = declared.results.size(),
                            .dtypes = dtypes,
                            .in_place = declared.in_place};
  });
}

kr_status kr_operator_get_input(size_t op, size_t input, kr_input_info* info) {
  return give_struct(info, "info", [&] {
    const InputInfo& declared = item(listing().at(op).info->inputs, input, "input");
    return kr_input_info{.name = declared.name.c_str(),
                         .kind = static_cast<kr_input_kind>(declared.kind),
                         .optional = declared.optional,
                         .list = declared.list,
                         .in_place = declared.in_place};
  });
}

kr_status kr_operator_get_attribute(size_t op, size_t attribute, kr_attribute_info* info) {
  return give_struct(info, "info", [&] {
    const Listed& listed = listing().at(op);
    const AttributeInfo& declared = item(listed.info->attributes, attribute, "attribute");
    return kr_attribute_info{.name = declared.name.c_str(),
                             .type = static_cast<kr_tag>(declared.type) + 1,
                             .required = declared.required,
                             .default_value = std::visit(ValueOf(), declared.default_value),
                             .choices = listed.choices[attribute].data(),
                             .varying = declared.varying};
  });
}
