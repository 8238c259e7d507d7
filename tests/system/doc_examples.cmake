# add_doc_examples(page) makes a test of each ```c and ```cpp block of a Markdown page.
#
# A ```c block that has a kernel is checked for every target. It is saved as KERNEL.kr, after its first kernel,
# in the folder where the page's other blocks run. Any other block is compiled and run: as it is if it has a
# `main`, else as the body of one, after the library's header, common standard headers and `namespace kr`.
# C is compiled as strict C99.
function(add_doc_examples page)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
  cmake_path(GET page STEM stem)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${stem})
  file(READ ${page} rest)
  set(number 0)
  while(rest MATCHES "\n```(c|cpp)\n(.*)")
    set(language ${CMAKE_MATCH_1})
    set(rest "${CMAKE_MATCH_2}")
    string(FIND "${rest}" "\n```" length)
    string(SUBSTRING "${rest}" 0 ${length} code)
    math(EXPR number "${number} + 1")
    set(name doc_${stem}_${number})

    if(language STREQUAL c AND code MATCHES "(^|\n)kernel ([A-Za-z0-9_]+)")
      file(CONFIGURE OUTPUT ${folder}/${CMAKE_MATCH_2}.kr CONTENT "@code@\n" @ONLY)
      file(CONFIGURE OUTPUT ${folder}/${name}.kr CONTENT "@code@\n" @ONLY)
      add_test(NAME ${name} COMMAND kernelry_cli check ${name}.kr WORKING_DIRECTORY ${folder})
      continue()
    endif()

    if(NOT code MATCHES "int main\\(")
      set(start "#include <kernelry/kernelry.h>")
      if(language STREQUAL cpp)
        set(start "#include <fstream>\n#include <iostream>\n#include <sstream>\n#include <kernelry/kernelry.hpp>")
        string(APPEND start "\nnamespace kr = kernelry;")
      endif()
      string(REGEX MATCHALL "#include [^\n]*" includes "${code}")
      string(REGEX REPLACE "#include [^\n]*" "" code "${code}")
      list(JOIN includes "\n" includes)
      set(code "${includes}\n${start}\nint main() {\n${code}\n}")
    endif()
    file(CONFIGURE OUTPUT ${folder}/${name}.${language} CONTENT "@code@\n" @ONLY)
    add_executable(${name} ${folder}/${name}.${language})
    # The shared library links at once, and shows that what the docs use is exported.
    target_link_libraries(${name} PRIVATE kernelry_shared)
    target_compile_options(${name} PRIVATE -O0 -Wno-unused)
    target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:C>:-pedantic-errors>)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder} C_STANDARD 99 C_EXTENSIONS OFF)
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${folder})
  endwhile()
endfunction()
