#include "runtime/cache/includes.hpp"

#include <gmock/gmock.h>

#include <kernelry/registry.hpp>

namespace kernelry {
namespace {

using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr EmbeddedFile library[] = {
    {"kernelry/rows.kr", "// See softmax.kr.\n#include \"walk.kr\"\n#include FUNCTION\n"},
    {"kernelry/walk.kr", "#include <kernelry/rows.kr>\n"},
    {"kernelry/narrows.kr", ""},
    {"ops/softmax.kr", ""}};

std::vector<std::string_view> paths_reached(const KernelSource& source) {
  std::vector<std::string_view> paths;
  for (const EmbeddedFile* file : reachable_files(source, library)) paths.push_back(file->path);
  return paths;
}

TEST(ReachableFiles, AreThoseThatASourceNamesAndNoOthers) {
  EXPECT_THAT(paths_reached({.source = "kernel k(S s) { s.kr_field; }"}), IsEmpty());
  EXPECT_THAT(paths_reached({.source = "#include <kernelry/rows.kr>"}),
              UnorderedElementsAre("kernelry/rows.kr", "kernelry/walk.kr"));
  EXPECT_THAT(paths_reached({.source = "#include \"my file.kr\"",
                             .headers = {{"my file.kr", "#include \"../ops/softmax.kr\""}}}),
              UnorderedElementsAre("ops/softmax.kr"));
}

TEST(ReachableFiles, FollowMacros) {
  EXPECT_THAT(paths_reached({.source = "#include F", .defines = {{"F", "\"ops/softmax.kr\""}}}),
              UnorderedElementsAre("ops/softmax.kr"));
  EXPECT_THAT(paths_reached({.source = "#define F <kernelry/narrows.kr>\n#include F"}),
              UnorderedElementsAre("kernelry/narrows.kr"));
  EXPECT_EQ(paths_reached({.source = "#include <kernelry/NAME.kr>", .defines = {{"NAME", "rows"}}}).size(),
            std::size(library));
}

TEST(ReachableFiles, AreAFewForEachBuiltInKernel) {
  for (const KernelId& id : list_kernels()) {
    if (id.dtype != DType::f32 || id.module == "test") continue;
    for (const KernelSource& source : kernel_sources(id))
      EXPECT_LT(reachable_files(source).size(), embedded_files().size() / 2) << to_string(id);
  }
}

TEST(LibraryDigest, ChangesWithWhatIsIncluded) {
  EXPECT_EQ(library_digest({.source = "kernel a() {}"}), library_digest({.source = "kernel b() {}"}));
  EXPECT_NE(library_digest({}), library_digest({.source = "#include <kernelry/random.kr>"}));
}

}  // namespace
}  // namespace kernelry
