#include "platform/output_file.hpp"

#include <csignal>

#include <kernelry/io.hpp>

#include "io/files.hpp"
#include "support/child_program.hpp"
#include "support/expect_error.hpp"

namespace kernelry {
namespace {

namespace fs = std::filesystem;

using OutputFiles = FileTest;

const ChildProgram killed_writer("killed_writer", [](const std::string& path) {
  io::OutputFile file(path);
  file.write(std::string(1 << 20, 'n'));
  file.flush();
  return std::raise(SIGKILL);
});

TEST_F(OutputFiles, LeaveTheOldFileAndNoOtherWhenTheWriterIsKilled) {
  EXPECT_EQ(killed_writer.run(write("x", "old")), 128 + SIGKILL);
  EXPECT_EQ(contents_of(path("x")), "old");
  // Where a file system has no nameless files, the next writer tidies up.
  io::OutputFile(path("x")).commit();
  EXPECT_EQ(file_count(), 1);
}

TEST_F(OutputFiles, ReplaceTheOldOnesTogether) {
  permissions(write("a", "old"), fs::perms::owner_read | fs::perms::owner_write);
  create_symlink(path("not yet"), path("b"));
  {
    FileSet files;
    files.add(path("a"), "new");
    EXPECT_ERROR(bad_file, "cannot be written", files.add(path("missing/b"), "new"));
    EXPECT_ERROR(invalid_argument, "two files", files.add(path("./a"), "new"));
  }
  EXPECT_EQ(contents_of(path("a")), "old");
  FileSet files;
  files.add(path("a"), "first");
  files.add(path("b"), "second");
  EXPECT_ERROR(invalid_argument, "absent", files.add_npy(path("c"), Tensor()));
  files.commit();
  EXPECT_EQ(contents_of(path("a")), "first");
  EXPECT_EQ(status(path("a")).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(contents_of(path("not yet")), "second");
  EXPECT_EQ(file_count(), 3);
}

}  // namespace
}  // namespace kernelry
