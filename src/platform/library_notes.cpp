#include "platform/library_notes.hpp"

#include <cstring>

#include <kernelry/extend/arithmetic.hpp>

#include "platform/note_ranges.hpp"

namespace kernelry::platform {
namespace {

struct NoteHeader {
  std::uint32_t name_size;
  std::uint32_t words_size;
  std::uint32_t type;
};

}  // namespace

std::multimap<std::uint32_t, std::uint32_t> library_notes(const std::filesystem::path& path,
                                                          std::string_view owner) {
  io::InputFile file(path);
  std::multimap<std::uint32_t, std::uint32_t> notes;
  for (const auto [offset, size] : note_ranges(file)) {
    file.seek(offset);
    while (file.position() < offset + size) {
      NoteHeader note{};
      file.read(&note, sizeof note, "a note");
      const std::string name = file.read_text(round_up(std::uint64_t{note.name_size}, 4U), "a note");
      const std::string words = file.read_text(round_up(std::uint64_t{note.words_size}, 4U), "a note");
      if (name.c_str() != owner || words.empty()) continue;
      std::memcpy(&notes.emplace(note.type, 0)->second, words.data(), sizeof(std::uint32_t));
    }
  }
  return notes;
}

}  // namespace kernelry::platform
