#include "platform/output_file.hpp"

#include <thread>

#include <kernelry/io.hpp>

#include "io/files.hpp"
#include "platform/utf8_path.hpp"
#include "support/child_program.hpp"
#include "support/expect_error.hpp"

namespace kernelry {
namespace {

namespace fs = std::filesystem;

using OutputFiles = FileTest;

const ChildProgram killed_writer("killed_writer", [](const std::string& path) {
  io::OutputFile file(platform::utf8_path(path));
  file.write(std::string(1 << 20, 'n'));
  file.flush();
  test::kill_own_process();
  return 0;
});

TEST_F(OutputFiles, LeaveTheOldFileAndNoOtherWhenTheWriterIsKilled) {
  EXPECT_EQ(killed_writer.run(write("x", "old").string()), test::killed);
  EXPECT_EQ(contents_of(path("x")), "old");
  // Where a file system has no nameless files, the next writer tidies up.
  io::OutputFile(path("x")).commit();
  EXPECT_EQ(file_count(), 1);
}

TEST_F(OutputFiles, ReplaceTheOldOnesTogether) {
  write("a", "old");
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
  EXPECT_EQ(contents_of(path("b")), "second");
  EXPECT_EQ(file_count(), 2);
}

#ifndef _WIN32  // mingw-w64's library has no links, and Windows no modes.
TEST_F(OutputFiles, KeepModesAndFollowLinksToNoFile) {
  permissions(write("a", "old"), fs::perms::owner_read | fs::perms::owner_write);
  create_symlink(path("not yet"), path("b"));
  FileSet files;
  files.add(path("a"), "first");
  files.add(path("b"), "second");
  files.commit();
  EXPECT_EQ(contents_of(path("a")), "first");
  EXPECT_EQ(status(path("a")).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(contents_of(path("not yet")), "second");
  EXPECT_EQ(file_count(), 3);
}
#endif

TEST_F(OutputFiles, ReplaceAFileThatIsBeingRead) {
  const std::jthread reader([file = io::InputFile(write("x", "old"))]() mutable {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    EXPECT_EQ(io::InputFile(std::move(file)).read_text(3, "all"), "old");
  });
  io::OutputFile file(path("x"));
  file.write("new");
  file.commit();
  EXPECT_EQ(contents_of(path("x")), "new");
}

}  // namespace
}  // namespace kernelry
