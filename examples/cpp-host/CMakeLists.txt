# cmake -S examples/cpp-host -B build && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(cpp-host LANGUAGES CXX)

option(CPP_HOST_INSTALLED "Use an installed Shadewright, and not the one in this checkout" OFF)
if(CPP_HOST_INSTALLED)
    find_package(Shadewright REQUIRED)
else()
    add_subdirectory(../../src/capi shadewright)
endif()

add_executable(cpp-host main.cpp program.cpp state.cpp toml.cpp)
target_compile_features(cpp-host PRIVATE cxx_std_17)
target_link_libraries(cpp-host PRIVATE Shadewright::static)
