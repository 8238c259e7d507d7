# Run by kernelry_add_kernels at build time: writes OUTPUT, the C++ that registers FILE.

# Every byte is escaped, so that nothing in a file can end the literal.
function(read_as_literal path result)
  file(READ ${path} hex HEX)
  string(LENGTH "${hex}" digits)
  math(EXPR size "${digits} / 2")
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  # MSVC takes no piece of a literal that is longer than 16 KB.
  string(REPEAT "...." 64 line)
  string(REGEX REPLACE "(${line})" "\\1\"\n\"" escaped "${escaped}")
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

# In the kernel's folder, so that the command calls the headers what the registration does.
function(run_command subcommand dtype)
  string(REPLACE " " "" size "${workgroup_size}")
  if(ENTRY_POINT)
    list(APPEND ARGN --entry ${ENTRY_POINT})
  endif()
  execute_process(COMMAND ${KERNELRY} ${subcommand} ${name} --dtype ${dtype} --workgroup-size ${size} ${ARGN}
    WORKING_DIRECTORY ${folder} OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
endfunction()

cmake_path(GET OUTPUT PARENT_PATH output_folder)
file(MAKE_DIRECTORY ${output_folder})
list(TRANSFORM PRECOMPILE PREPEND --target=)
set(registrations "")
foreach(dtype IN LISTS DTYPES)
  if(CHECK)
    run_command(check ${dtype})
  endif()
  set(precompiled "{}")
  if(PRECOMPILE)
    run_command(precompile ${dtype} ${PRECOMPILE} --output ${OUTPUT}.${dtype})
    read_as_literal(${OUTPUT}.${dtype} precompiled)
  endif()
  string(APPEND registrations "    {{\"${MODULE}\", \"${stem}\", kernelry::parse_dtype(\"${dtype}\"), {}}, kernel_source(${precompiled})},\n")
endforeach()

file(WRITE ${OUTPUT} "#include <kernelry/registry.hpp>

static kernelry::KernelSource kernel_source(std::string precompiled) {
  kernelry::KernelSource source;
  source.source = ${text};
  source.entry_point = \"${ENTRY_POINT}\";
  source.workgroup_size = {${workgroup_size}};
  source.file_name = \"${name}\";
  source.precompiled = std::move(precompiled);
${headers}  return source;
}

static const kernelry::Registration registrations[] = {
${registrations}};
")
