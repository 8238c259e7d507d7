#include "platform/note_ranges.hpp"

#include <mach-o/loader.h>

#include <cstring>

#include <kernelry/plugin.hpp>

namespace kernelry::platform {
namespace {

bool holds_notes(const section_64& section) {
  // A name that fills its field has no terminator.
  const auto text = [](const auto& field) { return std::string(field, strnlen(field, sizeof field)); };
  return text(section.segname) + "," + text(section.sectname) == KERNELRY_NOTE_SECTION;
}

}  // namespace

std::vector<FileRange> note_ranges(io::InputFile& file) {
  const std::uint64_t file_size = file.remaining();
  const auto require_inside = [&](std::uint64_t offset, std::uint64_t size) {
    if (offset > file_size || size > file_size - offset) file.refuse("is cut short");
  };
  const auto read_at = [&](std::uint64_t offset, auto& part) {
    require_inside(offset, sizeof part);
    file.seek(offset);
    file.read(&part, sizeof part, "a header");
  };
  mach_header_64 header{};
  if (file_size >= sizeof header) read_at(0, header);
  if (header.magic != MH_MAGIC_64 || (header.filetype != MH_DYLIB && header.filetype != MH_BUNDLE))
    file.refuse("is not a 64-bit shared library for one processor");
  std::vector<FileRange> ranges;
  load_command command{};
  for (std::uint64_t i = 0, offset = sizeof header; i < header.ncmds; ++i, offset += command.cmdsize) {
    read_at(offset, command);
    if (command.cmdsize < sizeof command) file.refuse("has a malformed load command");
    if (command.cmd != LC_SEGMENT_64) continue;
    segment_command_64 segment{};
    read_at(offset, segment);
    require_inside(segment.fileoff, segment.filesize);
    if (sizeof segment + segment.nsects * sizeof(section_64) > command.cmdsize)
      file.refuse("has a malformed load command");
    for (std::size_t j = 0; j < segment.nsects; ++j) {
      section_64 section{};
      read_at(offset + sizeof segment + j * sizeof section, section);
      if (!holds_notes(section)) continue;
      require_inside(section.offset, section.size);
      ranges.push_back({section.offset, section.size});
    }
  }
  return ranges;
}

}  // namespace kernelry::platform
