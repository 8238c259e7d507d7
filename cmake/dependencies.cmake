# Everything here is private, and either header-only or static, so a binary needs nothing beside it.
find_package(Threads REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_path(KERNELRY_FMT_INCLUDE fmt/core.h REQUIRED)
find_path(KERNELRY_HIGHWAY_INCLUDE hwy/highway.h REQUIRED)
find_path(KERNELRY_XXHASH_INCLUDE xxhash.h REQUIRED)

add_library(kernelry_dependencies INTERFACE)
target_include_directories(kernelry_dependencies SYSTEM INTERFACE
  ${KERNELRY_FMT_INCLUDE} ${KERNELRY_HIGHWAY_INCLUDE} ${KERNELRY_XXHASH_INCLUDE})
target_link_libraries(kernelry_dependencies INTERFACE
  nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})

# The drivers are loaded at run time, so only the Khronos headers are needed.
find_path(KERNELRY_OPENCL_INCLUDE CL/cl.h REQUIRED)
find_path(KERNELRY_VULKAN_INCLUDE vulkan/vulkan_core.h REQUIRED)
find_path(KERNELRY_GLSLANG_INCLUDE glslang/Public/ShaderLang.h REQUIRED)
find_path(KERNELRY_SPIRV_TOOLS_INCLUDE spirv-tools/libspirv.h REQUIRED)
target_include_directories(kernelry_dependencies SYSTEM INTERFACE
  ${KERNELRY_OPENCL_INCLUDE} ${KERNELRY_VULKAN_INCLUDE} ${KERNELRY_GLSLANG_INCLUDE} ${KERNELRY_SPIRV_TOOLS_INCLUDE})

# glslang's archives, in link order. Later versions fold those in the middle into the first two.
set(kernelry_archives)
foreach(name SPIRV glslang MachineIndependent GenericCodeGen OGLCompiler OSDependent SPIRV-Tools-opt SPIRV-Tools)
  find_library(KERNELRY_${name}_LIBRARY lib${name}.a)
  if(KERNELRY_${name}_LIBRARY)
    list(APPEND kernelry_archives ${KERNELRY_${name}_LIBRARY})
  elseif(name MATCHES "^(SPIRV|glslang)")
    message(FATAL_ERROR "lib${name}.a is missing: install glslang-dev and spirv-tools")
  endif()
endforeach()
target_link_libraries(kernelry_dependencies INTERFACE ${kernelry_archives})
