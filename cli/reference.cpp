#include "reference.hpp"

#include <algorithm>
#include <iostream>
#include <set>

#include <kernelry/registry.hpp>

#include "table.hpp"

namespace kernelry::cli {
namespace {

void print_declarations() {
  for (const auto& [family, members] : families()) {
    std::cout << "\n### " << family << "\n\n| Operator | Dtypes | Meaning |\n|-|-|-|\n";
    for (const OperatorInfo* info : members) {
      std::string notes = info->aliases.empty() ? "" : " Also `" + joined_names(info->aliases, "`, `") + "`.";
      for (const AttributeInfo& attribute : info->attributes) {
        if (attribute.choices.empty()) continue;
        notes += " `" + attribute.name + "` is `" + joined_names(attribute.choices, "` or `") + "`.";
      }
      const std::string dtypes =
          info->dtypes.size() == all_dtypes.size() ? "all" : joined_names(info->dtypes, " ");
      std::string help;
      for (const char c : info->help) help += c == '*' || c == '|' ? std::string{'\\', c} : std::string{c};
      std::cout << "| `" << to_string(*info) << "` | " << dtypes << " | " << help << notes << " |\n";
    }
  }
}

const std::map<Backend, std::set<Language>> languages_run{
    {Backend::cpu, {Language::portable}},
    {Backend::cuda, {Language::portable, Language::cuda, Language::ptx}},
    {Backend::hip, {Language::portable, Language::hip}},
    {Backend::vulkan, {Language::portable, Language::glsl, Language::spirv}},
    {Backend::opencl, {Language::portable, Language::opencl}}};

/// Those under the operator's name. If there are none, it shares its family's and the runtime's copy.
std::vector<KernelId> kernels_of(const OperatorInfo& info, const std::vector<KernelId>& all) {
  std::vector<KernelId> own;
  std::vector<KernelId> shared;
  for (const KernelId& id : all) {
    if (id.operation == info.name) own.push_back(id);
    if (id.module == info.family || id.module == "runtime") shared.push_back(id);
  }
  return own.empty() ? shared : own;
}

std::string support_cell(const OperatorInfo& info, DType dtype, const std::vector<KernelId>& kernels) {
  if (std::count(info.dtypes.begin(), info.dtypes.end(), dtype) == 0) return "";
  std::set<Language> written;
  // With no kernel of the dtype, its values go through others: as words, as parts, or widened.
  const bool has_own = std::ranges::count(kernels, dtype, &KernelId::dtype) > 0;
  for (const KernelId& id : kernels) {
    if (has_own && id.dtype != dtype) continue;
    for (const KernelSource& source : kernel_sources(id)) written.insert(source.language);
    if (written.contains(Language::portable)) break;
  }
  std::vector<Backend> lacking;
  for (const auto& [backend, run] : languages_run) {
    if (std::find_first_of(run.begin(), run.end(), written.begin(), written.end()) == run.end())
      lacking.push_back(backend);
  }
  return lacking.empty() ? "all" : "missing on " + joined_names(lacking, ", ");
}

/// A family's operators share a row where their cells are the same.
void print_support() {
  std::cout
      << "\n## Support\n\nThe back ends, of cpu, CUDA, HIP, Vulkan and OpenCL, that have a kernel for each "
         "dtype that an operator takes.\n\n| Operators | "
      << joined_names(all_dtypes, " | ") << " |\n|-|";
  for (std::size_t i = 0; i < all_dtypes.size(); ++i) std::cout << "-|";
  std::cout << '\n';
  const std::vector<KernelId> all = list_kernels();
  for (const auto& [family, members] : families()) {
    std::map<std::string, std::vector<std::string>, std::greater<>> rows;
    for (const OperatorInfo* info : members) {
      const std::vector<KernelId> kernels = kernels_of(*info, all);
      std::string cells;
      for (const DType dtype : all_dtypes) cells += support_cell(*info, dtype, kernels) + '|';
      rows[cells].push_back(info->name);
    }
    for (const auto& [cells, names] : rows)
      std::cout << "| " << joined_names(names, ", ") << " |" << cells << '\n';
  }
}

}  // namespace

std::map<std::string, std::vector<const OperatorInfo*>> families() {
  std::map<std::string, std::vector<const OperatorInfo*>> grouped;
  for (const Operator* op : list_operators()) grouped[op->info().family].push_back(&op->info());
  return grouped;
}

void print_reference() {
  print_declarations();
  print_support();
}

}  // namespace kernelry::cli
