# zlib is linked statically where it can be, so that the program runs wherever it is copied.
find_library(ZLIB_LIBRARY NAMES libz.a z)
find_package(ZLIB REQUIRED)

add_executable(train dataset.cpp main.cpp)
target_link_libraries(train PRIVATE Kernelry::kernelry ZLIB::ZLIB)
