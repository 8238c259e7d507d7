#include "platform/note_ranges.hpp"

#include <elf.h>

#include <cstring>

namespace kernelry::platform {
namespace {

std::vector<Elf64_Phdr> read_segments(io::InputFile& file) {
  const std::uint64_t file_size = file.remaining();
  Elf64_Ehdr header{};
  if (file_size >= sizeof header) file.read(&header, sizeof header, "the header");
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_type != ET_DYN) {
    file.refuse("is not a 64-bit shared library");
  }
  const auto require_inside = [&](std::uint64_t offset, std::uint64_t size) {
    if (offset > file_size || size > file_size - offset) file.refuse("is cut short");
  };
  std::vector<Elf64_Phdr> segments(header.e_phnum);
  require_inside(header.e_phoff, segments.size() * sizeof(Elf64_Phdr));
  file.seek(header.e_phoff);
  file.read(segments.data(), segments.size() * sizeof(Elf64_Phdr), "the segments");
  // The loader would map what is missing, and crash on it.
  for (const Elf64_Phdr& segment : segments) require_inside(segment.p_offset, segment.p_filesz);
  return segments;
}

}  // namespace

std::vector<FileRange> note_ranges(io::InputFile& file) {
  std::vector<FileRange> ranges;
  for (const Elf64_Phdr& segment : read_segments(file)) {
    // Notes of another alignment have a segment of their own.
    if (segment.p_type == PT_NOTE && segment.p_align <= 4)
      ranges.push_back({segment.p_offset, segment.p_filesz});
  }
  return ranges;
}

}  // namespace kernelry::platform
