find_path(STB_INCLUDE stb_image.h PATH_SUFFIXES stb REQUIRED)

add_executable(resnet image.cpp main.cpp network.cpp)
target_include_directories(resnet SYSTEM PRIVATE ${STB_INCLUDE})
target_link_libraries(resnet PRIVATE Kernelry::kernelry)
