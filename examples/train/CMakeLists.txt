# zlib is linked statically where it can be, so that the program runs wherever it is copied.
find_library(ZLIB_LIBRARY NAMES libz.a z)
find_package(ZLIB REQUIRED)

add_executable(train dataset.cpp idx.cpp main.cpp ranks.cpp)
target_link_libraries(train PRIVATE Kernelry::kernelry ZLIB::ZLIB)

find_package(MPI QUIET COMPONENTS C)
if(MPI_FOUND)
  target_compile_definitions(train PRIVATE TRAIN_HAS_MPI OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(train PRIVATE MPI::MPI_C)
endif()
