# Writes OUTPUT, the table behind core/embedded.hpp. FILES are embedded under their paths relative to ROOT, and
# those of kernels/ and include/kernelry/ as kernelry/NAME. COMPILER lists all that decides what any kernel compiles to.
set(rows "")
foreach(file IN LISTS FILES)
  file(READ ${file} text)
  file(RELATIVE_PATH name ${ROOT} ${file})
  string(REPLACE ../kernels/ kernelry/ name ${name})
  string(REPLACE ../include/ "" name ${name})
  # MSVC takes no piece of a literal that is longer than 16 KB.
  string(REPLACE "\n\n" "\n)kernelry\" R\"kernelry(\n" text "${text}")
  string(APPEND rows "    {\"${name}\", R\"kernelry(${text})kernelry\"sv},\n")
endforeach()

function(digest_of result)
  set(hashes "")
  foreach(file IN LISTS ARGN)
    file(SHA256 ${file} hash)
    string(APPEND hashes ${hash})
  endforeach()
  string(SHA256 digest "${hashes}")
  set(${result} ${digest} PARENT_SCOPE)
endfunction()

# The prelude's own includes of the public library reach every kernel too.
set(unread ${COMPILER})
list(FILTER unread INCLUDE REGEX "\\.kr$")
while(unread)
  list(POP_FRONT unread file)
  file(STRINGS ${file} includes REGEX "^#include <kernelry/.*>$")
  list(TRANSFORM includes REPLACE "^#include <kernelry/(.*)>$" "${ROOT}/../kernels/\\1")
  list(REMOVE_ITEM includes ${COMPILER})
  list(APPEND unread ${includes})
  list(APPEND COMPILER ${includes})
endwhile()
digest_of(compiler_digest ${COMPILER})
digest_of(digest ${COMPILER} ${FILES})

file(WRITE ${OUTPUT} "#include \"core/embedded.hpp\"

namespace kernelry {

// A literal knows its length. Counting so many characters would pass Clang's limit on constant evaluation.
using namespace std::string_view_literals;

constexpr EmbeddedFile files[] = {
${rows}};

std::span<const EmbeddedFile> embedded_files() { return files; }
std::string_view compiler_digest() { return \"${compiler_digest}\"; }
std::string_view embedded_digest() { return \"${digest}\"; }

}  // namespace kernelry
")
