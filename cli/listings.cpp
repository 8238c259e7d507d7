// devices, list, show, cache info and --cmake-dir.
#include <iostream>

#include <nlohmann/json.hpp>

#include "paths.hpp"
#include "reference.hpp"
#include "subcommands.hpp"
#include "table.hpp"

namespace kernelry::cli {
namespace {

using Json = nlohmann::ordered_json;

void print(const Json& value) {
  std::cout << value.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

std::string mebibytes(std::size_t bytes) { return with_decimals(bytes / 1048576.0, 1) + " MiB"; }

Json describe(const Device& device) {
  const DeviceProperties& p = device.properties();
  return {{"device", to_string(device)},
          {"name", p.name},
          {"vendor", p.vendor},
          {"driver", p.driver},
          {"is_gpu", p.is_gpu},
          {"memory", p.memory},
          {"max_allocation", p.max_allocation},
          {"compute_units", p.compute_units},
          {"max_workgroup_size", p.max_workgroup_size},
          {"shared_memory", p.shared_memory},
          {"subgroup_size", p.subgroup_size},
          {"has_f64", p.has_f64},
          {"has_tensor_cores", p.has_tensor_cores},
          {"loop_limit", p.loop_limit}};
}

Json describe(const Attribute& value) {
  return std::visit(
      [&]<class T>(const T& held) -> Json {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return nullptr;
        } else if constexpr (std::is_arithmetic_v<T>) {
          return held;
        } else if constexpr (std::is_same_v<T, Integers>) {
          return std::vector(held.begin(), held.end());
        } else {
          return to_string(value);
        }
      },
      value);
}

Json describe_value(const GgufValue& value) {
  const auto convert = []<class Held>(const Held& held) {
    if constexpr (std::is_same_v<Held, std::vector<GgufValue>>) {
      Json items = Json::array();
      for (const GgufValue& item : held) items.push_back(describe_value(item));
      return items;
    } else {
      return Json(held);
    }
  };
  return std::visit(convert, static_cast<const GgufValue::variant&>(value));
}

/// On one line, and with no character that a terminal would obey.
std::string excerpt(const Json& value) {
  constexpr std::size_t longest = 80;
  const std::string text = value.dump(-1, ' ', true, Json::error_handler_t::replace);
  return text.size() <= longest ? text
                                : text.substr(0, longest) + "..." +
                                      (value.is_array() ? text_of(" (", value.size(), " items)") : "");
}

Json describe(const OperatorInfo& info) {
  constexpr std::array kinds{"data", "statistic", "index", "condition", "any", "bytes", "mask", "promoted"};
  Json result{{"name", info.name},       {"aliases", info.aliases}, {"family", info.family},
              {"help", info.help},       {"inputs", Json::array()}, {"attributes", Json::array()},
              {"results", info.results}, {"dtypes", Json::array()}};
  for (const InputInfo& input : info.inputs) {
    result["inputs"].push_back({{"name", input.name},
                                {"kind", kinds.at(static_cast<std::size_t>(input.kind))},
                                {"optional", input.optional},
                                {"list", input.list},
                                {"in_place", input.in_place}});
  }
  for (const AttributeInfo& attribute : info.attributes) {
    result["attributes"].push_back({{"name", attribute.name},
                                    {"type", to_string(attribute.type)},
                                    {"required", attribute.required},
                                    {"default", describe(attribute.default_value)},
                                    {"choices", attribute.choices}});
  }
  for (const DType dtype : info.dtypes) result["dtypes"].push_back(to_string(dtype));
  return result;
}

}  // namespace

void show_devices(bool json) {
  Json backends = Json::array();
  Table rows;
  for (const BackendStatus& status : backend_statuses()) {
    Json devices = Json::array();
    for (const Device& device : status.devices) {
      const DeviceProperties& p = device.properties();
      devices.push_back(describe(device));
      rows.push_back(
          {to_string(device), text_of(p.name, p.is_gpu || device.is_cpu() ? "" : " (software)", ", ",
                                      p.memory >> 20, " MiB", p.driver.empty() ? "" : ", ", p.driver)});
    }
    if (!status.problem.empty())
      rows.push_back({text_of(to_string(status.backend)), "missing: " + status.problem});
    backends.push_back(
        {{"backend", to_string(status.backend)}, {"devices", devices}, {"problem", status.problem}});
  }
  Json vendors = Json::array();
  for (const auto& [name, version, path, problem] : vendor_statuses()) {
    rows.push_back({name, problem.empty() ? text_of(version, ", ", path) : "not used: " + problem});
    vendors.push_back({{"name", name}, {"version", version}, {"path", path}, {"problem", problem}});
  }
  if (json) return print({{"best", to_string(Device::best())}, {"backends", backends}, {"vendors", vendors}});
  print_table(rows);
  const Device best = Device::best();
  std::cout << "The best device is " << to_string(best) << ".\n";
}

void show_list(ListFormat format) {
  if (format == ListFormat::markdown) return print_reference();
  if (format == ListFormat::json) {
    Json all{{"operators", Json::array()}, {"kernels", Json::array()}};
    for (const Operator* op : list_operators()) all["operators"].push_back(describe(op->info()));
    for (const KernelId& id : list_kernels()) all["kernels"].push_back(to_string(id));
    return print(all);
  }
  for (const auto& [family, members] : families()) {
    std::cout << "Operators: " << family << '\n';
    for (const OperatorInfo* info : members)
      std::cout << "  " << to_string(*info) << "\n      " << info->help << '\n';
  }
  std::cout << "Kernels\n";
  for (const KernelId& id : list_kernels()) std::cout << "  " << to_string(id) << '\n';
}

void show_cache(bool json) {
  const CacheInfo info = cache_info();
  if (json) {
    return print({{"directory", info.directory},
                  {"entries", info.entries},
                  {"bytes", info.bytes},
                  {"max_bytes", info.max_bytes}});
  }
  print_table(
      {{"directory", info.directory.empty() ? "none: kernels are kept in memory only" : info.directory},
       {"entries", std::to_string(info.entries)},
       {"size", mebibytes(info.bytes) + " of " + mebibytes(info.max_bytes)}});
}

void show_gguf(const std::string& path, bool json) {
  const Gguf file(utf8_path(path));
  std::map<std::string, Json> metadata, tensors;
  Table keys, entries;
  for (const auto& [key, value] : file.metadata)
    keys.push_back({excerpt(key), excerpt(metadata[key] = describe_value(value))});
  for (const auto& [name, entry] : file.tensors) {
    tensors[name] = {{"type", entry.type}, {"shape", entry.shape}, {"can_load", entry.can_load}};
    entries.push_back(
        {excerpt(name), entry.type + (entry.can_load ? "" : " (not supported)"), to_string(entry.shape)});
  }
  if (json)
    return print({{"metadata", Json::object_t(metadata.begin(), metadata.end())},
                  {"tensors", Json::object_t(tensors.begin(), tensors.end())}});
  std::cout << "Metadata\n";
  print_table(keys);
  std::cout << "Tensors\n";
  print_table(entries);
}

void show_cmake_dir() {
  const std::filesystem::path folder = detail::cmake_dir();
  if (!exists(folder))
    throw Error(ErrorCode::bad_file, utf8_text(folder) + " is missing: this Kernelry is not installed");
  std::cout << utf8_text(folder) << '\n';
}

}  // namespace kernelry::cli
