file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/src/(compiler/jit|platform/(${kernelry_other_systems}))/")
if(NOT KERNELRY_JIT)
  list(FILTER sources EXCLUDE REGEX "/src/backends/cpu/machine_code")
endif()
kernelry_use_dlpack(sources)
file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS *.kr *.cu *.cl *.glsl *.inc ../kernels/*.kr
  ../include/kernelry/*.kr)
file(GLOB_RECURSE compiler CONFIGURE_DEPENDS compiler/* backends/*.cpp core/signature.* runtime/cache/serial.hpp)

set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp)
add_custom_command(OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${embedded} -DROOT=${CMAKE_CURRENT_SOURCE_DIR} "-DFILES=${kernel_files}"
          "-DCOMPILER=${compiler}" -P ${PROJECT_SOURCE_DIR}/cmake/embed_builtin.cmake
  DEPENDS ${kernel_files} ${compiler} ${PROJECT_SOURCE_DIR}/cmake/embed_builtin.cmake
  COMMENT "Embedding kernel files" VERBATIM)

function(kernelry_add_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PUBLIC kernelry_dependencies)
  # Without errno and trap semantics, the compiler can vectorize sqrt, floor and selects.
  target_compile_options(${name} PRIVATE -fno-math-errno -fno-trapping-math)
  # Else GCC inlines no public function, which a small call feels. Mach-O has no interposition to turn off.
  if(NOT APPLE)
    target_compile_options(${name} PRIVATE -fno-semantic-interposition)
  endif()
  # It also feels `rep stos`, with which GCC would clear each array of shapes. clang-tidy refuses the option.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT KERNELRY_FOR_LINT)
    target_compile_options(${name} PRIVATE -mstringop-strategy=libcall)
  endif()
  set_target_properties(${name} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

kernelry_add_objects(kernelry_objects ${sources} ${embedded})
# Most of a file's time goes to the standard library's templates, so each of these folders is one unit.
function(kernelry_unite_folders target pattern)
  get_target_property(files ${target} SOURCES)
  list(FILTER files INCLUDE REGEX "/src/(${pattern})/")
  foreach(file IN LISTS files)
    cmake_path(GET file PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${file} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()
if(NOT KERNELRY_FOR_LINT)
  kernelry_unite_folders(kernelry_objects "compiler|runtime|operator|platform|ops/(attention|elementwise|indexing|quantized|random|reduction|sorting)")
endif()
if(KERNELRY_JIT)
  include(${PROJECT_SOURCE_DIR}/cmake/jit.cmake)
  target_link_libraries(kernelry_objects INTERFACE ${kernelry_jit_object})
  add_dependencies(kernelry_objects kernelry_joined_jit)
else()
  target_compile_definitions(kernelry_objects PUBLIC KERNELRY_NO_JIT)
endif()
# glslang is built without the type information that UBSan would ask of it.
set_source_files_properties(backends/vulkan/glsl.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=vptr)

add_library(kernelry_shared SHARED $<TARGET_OBJECTS:kernelry_objects> ${kernelry_jit_object})
include(${PROJECT_SOURCE_DIR}/cmake/link_${kernelry_system}.cmake)
foreach(library ${kernelry_static_file} kernelry_shared)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME kernelry LINKER_LANGUAGE CXX)
  target_compile_features(${library} PUBLIC cxx_std_20)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE ${kernelry_archives} Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
foreach(kind static shared)
  add_library(Kernelry::${kind} ALIAS kernelry_${kind})
  set_target_properties(kernelry_${kind} PROPERTIES EXPORT_NAME ${kind})
endforeach()

if(BUILD_SHARED_LIBS)
  add_library(Kernelry::kernelry ALIAS kernelry_shared)
else()
  add_library(Kernelry::kernelry ALIAS kernelry_static)
endif()
