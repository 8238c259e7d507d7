# Run by kernelry_add_kernels at build time: writes OUTPUT, the C++ that registers FILE.

# Every byte is escaped, so that nothing in a file can end the literal.
function(read_as_literal path result)
  file(READ ${path} hex HEX)
  string(LENGTH "${hex}" digits)
  math(EXPR size "${digits} / 2")
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  set(${result} "std::string(\"${escaped}\", ${size})" PARENT_SCOPE)
endfunction()

cmake_path(GET FILE STEM stem)
cmake_path(GET FILE FILENAME name)
cmake_path(GET FILE PARENT_PATH folder)
read_as_literal(${FILE} text)
list(JOIN WORKGROUP_SIZE ", " workgroup_size)

set(headers "")
foreach(header IN LISTS HEADERS)
  file(RELATIVE_PATH header_name ${folder} ${header})
  read_as_literal(${header} header_text)
  string(APPEND headers "  source.headers[\"${header_name}\"] = ${header_text};\n")
endforeach()

set(registrations "")
foreach(dtype IN LISTS DTYPES)
  string(APPEND registrations "    {{\"${MODULE}\", \"${stem}\", kernelry::parse_dtype(\"${dtype}\"), {}}, kernel_source()},\n")
endforeach()

file(WRITE ${OUTPUT} "#include <kernelry/registry.hpp>

static kernelry::KernelSource kernel_source() {
  kernelry::KernelSource source;
  source.source = ${text};
  source.entry_point = \"${ENTRY_POINT}\";
  source.workgroup_size = {${workgroup_size}};
  source.file_name = \"${name}\";
${headers}  return source;
}

static const kernelry::Registration registrations[] = {
${registrations}};
")
