# kernelry_add_kernels(target FILES a.kr... [MODULE name] [DTYPES f32...] [WORKGROUP_SIZE x [y [z]]]
#                      [ENTRY_POINT name] [HEADERS file...] [CHECK] [PRECOMPILE spirv ptx])
#
# Embeds each portable kernel file in the target, and registers it at start-up as {module, file's stem, dtype}.
# The module defaults to the target's name. A kernel includes a header by its path from the kernel's folder.
# CHECK and PRECOMPILE run the kernelry command at build time.
function(kernelry_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg CHECK "MODULE;ENTRY_POINT" "FILES;DTYPES;WORKGROUP_SIZE;HEADERS;PRECOMPILE")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_FILES)
    message(FATAL_ERROR "kernelry_add_kernels(${target}) needs FILES, and does not take '${arg_UNPARSED_ARGUMENTS}'")
  endif()
  if(NOT arg_MODULE)
    set(arg_MODULE ${target})
  endif()
  if(NOT arg_DTYPES)
    set(arg_DTYPES f32)
  endif()
  if(NOT DEFINED arg_WORKGROUP_SIZE)
    set(arg_WORKGROUP_SIZE 256)
  endif()
  foreach(dtype IN LISTS arg_DTYPES)
    if(NOT dtype MATCHES "^(f8e4m3|f8e5m2|f16|bf16|f32|f64|c32|c64|bool|[iu](8|16|32|64))$")
      message(FATAL_ERROR "kernelry_add_kernels(${target}): '${dtype}' is not a dtype")
    endif()
  endforeach()
  if(NOT arg_WORKGROUP_SIZE MATCHES "^[1-9][0-9]*(;[1-9][0-9]*)?(;[1-9][0-9]*)?$")
    message(FATAL_ERROR "kernelry_add_kernels(${target}): WORKGROUP_SIZE takes one to three positive numbers")
  endif()

  if("PRECOMPILE" IN_LIST arg_KEYWORDS_MISSING_VALUES OR NOT "${arg_PRECOMPILE}" MATCHES "^((spirv|ptx);?)*$")
    message(FATAL_ERROR "kernelry_add_kernels(${target}): PRECOMPILE takes spirv, ptx or both")
  endif()
  set(command "")
  if(arg_CHECK OR arg_PRECOMPILE)
    if(NOT TARGET Kernelry::command)
      message(FATAL_ERROR "kernelry_add_kernels(${target}): CHECK and PRECOMPILE need KERNELRY_BUILD_CLI")
    endif()
    set(command $<TARGET_FILE:Kernelry::command>)
  endif()

  set(headers "")
  foreach(header IN LISTS arg_HEADERS)
    cmake_path(ABSOLUTE_PATH header NORMALIZE)
    list(APPEND headers ${header})
  endforeach()
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/KernelryEmbedKernel.cmake)
  foreach(file IN LISTS arg_FILES)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    cmake_path(GET file STEM stem)
    # One file may be added several times, with other dtypes or another module.
    string(MD5 call "${file} ${arg_MODULE} ${arg_DTYPES}")
    string(SUBSTRING ${call} 0 8 call)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${target}_kernels/${stem}_${call}.cpp)
    add_custom_command(OUTPUT ${output}
      COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DFILE=${file} -DMODULE=${arg_MODULE} "-DDTYPES=${arg_DTYPES}"
              "-DWORKGROUP_SIZE=${arg_WORKGROUP_SIZE}" -DENTRY_POINT=${arg_ENTRY_POINT} "-DHEADERS=${headers}"
              "-DKERNELRY=${CMAKE_CROSSCOMPILING_EMULATOR};${command}" -DCHECK=${arg_CHECK} "-DPRECOMPILE=${arg_PRECOMPILE}" -P ${script}
      DEPENDS ${file} ${headers} ${script} ${command}
      COMMENT "Embedding ${stem}" VERBATIM)
    target_sources(${target} PRIVATE ${output})
  endforeach()
  kernelry_keep_registrations(${target})
endfunction()

# kernelry_keep_registrations(target)
#
# A linker drops the objects of a static library that nothing refers to, or a whole shared one, and their
# registrations with them. This makes whatever links the target take all of it. kernelry_add_kernels calls it.
# On Windows a DLL is kept only if the program uses one of its names, so load a plugin with load_plugin.
function(kernelry_keep_registrations target)
  get_target_property(type ${target} TYPE)
  set(file "$<TARGET_FILE:$<TARGET_NAME:${target}>>")
  if(type STREQUAL STATIC_LIBRARY AND APPLE)
    target_link_options(${target} INTERFACE "SHELL:-Wl,-force_load,\"${file}\"")
  elseif(type STREQUAL STATIC_LIBRARY)
    target_link_options(${target} INTERFACE "SHELL:-Wl,--whole-archive \"${file}\" -Wl,--no-whole-archive")
  elseif(type STREQUAL SHARED_LIBRARY AND NOT WIN32 AND NOT APPLE)
    target_link_options(${target} INTERFACE "SHELL:-Wl,--push-state,--no-as-needed \"${file}\" -Wl,--pop-state")
  endif()
endfunction()
