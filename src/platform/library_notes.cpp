#include "platform/library_notes.hpp"

#include <elf.h>

#include <cstring>
#include <vector>

#include <kernelry/extend/arithmetic.hpp>

#include "platform/input_file.hpp"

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

std::multimap<std::uint32_t, std::uint32_t> library_notes(const std::filesystem::path& path,
                                                          std::string_view owner) {
  io::InputFile file(path);
  std::multimap<std::uint32_t, std::uint32_t> notes;
  for (const Elf64_Phdr& segment : read_segments(file)) {
    // Notes of another alignment have a segment of their own.
    if (segment.p_type != PT_NOTE || segment.p_align > 4) continue;
    file.seek(segment.p_offset);
    while (file.position() < segment.p_offset + segment.p_filesz) {
      Elf64_Nhdr note{};
      file.read(&note, sizeof note, "a note");
      const std::string name = file.read_text(round_up(std::uint64_t{note.n_namesz}, 4U), "a note");
      const std::string words = file.read_text(round_up(std::uint64_t{note.n_descsz}, 4U), "a note");
      if (name.c_str() != owner || words.empty()) continue;
      std::memcpy(&notes.emplace(note.n_type, 0)->second, words.data(), sizeof(std::uint32_t));
    }
  }
  return notes;
}

}  // namespace kernelry::platform
