#include "platform/note_ranges.hpp"

#include <windows.h>

#include <algorithm>
#include <cstring>

#include <kernelry/plugin.hpp>

namespace kernelry::platform {

std::vector<FileRange> note_ranges(io::InputFile& file) {
  const std::uint64_t file_size = file.remaining();
  const auto require_inside = [&](std::uint64_t offset, std::uint64_t size) {
    if (offset + size > file_size) file.refuse("is cut short");
  };
  const auto read_at = [&](std::uint64_t offset, auto& part) {
    require_inside(offset, sizeof part);
    file.seek(offset);
    file.read(&part, sizeof part, "a header");
  };
  IMAGE_DOS_HEADER start{};
  IMAGE_NT_HEADERS64 header{};
  if (file_size >= sizeof start) read_at(0, start);
  const std::uint64_t header_offset = static_cast<DWORD>(start.e_lfanew);
  if (start.e_magic == IMAGE_DOS_SIGNATURE) read_at(header_offset, header);
  if (header.Signature != IMAGE_NT_SIGNATURE ||
      header.OptionalHeader.Magic != IMAGE_NT_OPTIONAL_HDR64_MAGIC ||
      (header.FileHeader.Characteristics & IMAGE_FILE_DLL) == 0) {
    file.refuse("is not a 64-bit shared library");
  }
  const std::uint64_t sections =
      header_offset + offsetof(IMAGE_NT_HEADERS64, OptionalHeader) + header.FileHeader.SizeOfOptionalHeader;
  std::vector<FileRange> ranges;
  for (std::size_t i = 0; i < header.FileHeader.NumberOfSections; ++i) {
    IMAGE_SECTION_HEADER section{};
    read_at(sections + i * sizeof section, section);
    require_inside(section.PointerToRawData, section.SizeOfRawData);
    if (std::memcmp(section.Name, KERNELRY_NOTE_SECTION, sizeof KERNELRY_NOTE_SECTION) == 0)
      ranges.push_back({section.PointerToRawData, std::min(section.Misc.VirtualSize, section.SizeOfRawData)});
  }
  return ranges;
}

}  // namespace kernelry::platform
