# Writes OUTPUT, the table behind core/embedded.hpp. FILES are embedded under their paths relative to
# ROOT, and those of kernels/ as kernelry/NAME. The digest covers them and TRANSLATORS, the code
# that decides what a kernel compiles to.
set(rows "")
foreach(file IN LISTS FILES)
  file(READ ${file} text)
  file(RELATIVE_PATH name ${ROOT} ${file})
  string(REPLACE ../kernels/ kernelry/ name ${name})
  string(APPEND rows "    {\"${name}\", R\"kernelry(${text})kernelry\"},\n")
endforeach()

set(hashes "")
foreach(file IN LISTS FILES TRANSLATORS)
  file(SHA256 ${file} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 digest "${hashes}")

file(WRITE ${OUTPUT} "#include \"core/embedded.hpp\"

namespace kernelry {

constexpr EmbeddedFile files[] = {
${rows}};

std::span<const EmbeddedFile> embedded_files() { return files; }
std::string_view embedded_digest() { return \"${digest}\"; }

}  // namespace kernelry
")
