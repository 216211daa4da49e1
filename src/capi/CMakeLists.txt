# Builds the C library with cargo, and installs it with its header, a CMake package and a pkg-config file.
# A project may also add this folder with add_subdirectory. Either way it links Shadewright::static or Shadewright::shared.
cmake_minimum_required(VERSION 3.18)

get_filename_component(workspace "${CMAKE_CURRENT_SOURCE_DIR}/../.." ABSOLUTE)
file(STRINGS "${workspace}/Cargo.toml" version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version}")
project(Shadewright VERSION ${version} LANGUAGES C)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

find_program(SHADEWRIGHT_CARGO cargo HINTS "$ENV{CARGO_HOME}/bin" "$ENV{HOME}/.cargo/bin" REQUIRED)
set(SHADEWRIGHT_CARGO_PROFILE release CACHE STRING "Cargo's profile: release or dev")
set(SHADEWRIGHT_CARGO_TARGET_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")

string(REGEX REPLACE "^dev$" debug profile_folder "${SHADEWRIGHT_CARGO_PROFILE}")
set(shadewright_library_dir "${SHADEWRIGHT_CARGO_TARGET_DIR}/${profile_folder}")
set(shadewright_runtime_dir "${shadewright_library_dir}")
set(shadewright_include_dir "${CMAKE_CURRENT_SOURCE_DIR}/include")
set(shadewright_scope GLOBAL)
include(cmake/ShadewrightTargets.cmake)

# Cargo knows what has changed, so it always runs.
add_custom_target(shadewright_cargo ALL
    COMMAND "${SHADEWRIGHT_CARGO}" build --locked --package shadewright-capi --profile "${SHADEWRIGHT_CARGO_PROFILE}"
        --target-dir "${SHADEWRIGHT_CARGO_TARGET_DIR}"
    WORKING_DIRECTORY "${workspace}"
    BYPRODUCTS "${shadewright_static}" "${shadewright_shared}" ${shadewright_import}
    USES_TERMINAL VERBATIM)
add_dependencies(Shadewright::static shadewright_cargo)
add_dependencies(Shadewright::shared shadewright_cargo)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/Shadewright")
configure_package_config_file(cmake/ShadewrightConfig.cmake.in ShadewrightConfig.cmake
    INSTALL_DESTINATION "${package_dir}"
    PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(ShadewrightConfigVersion.cmake COMPATIBILITY SameMajorVersion)

# The file names its folders from its own, so that the installation can move.
file(RELATIVE_PATH include_from_pkgconfig "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(TRANSFORM shadewright_system_libraries PREPEND -l OUTPUT_VARIABLE private_libraries)
list(JOIN private_libraries " " private_libraries)
configure_file(cmake/shadewright.pc.in shadewright.pc @ONLY)

install(FILES include/shadewright.h TYPE INCLUDE)
install(FILES "${shadewright_static}" ${shadewright_import} TYPE LIB)
if(WIN32)
    install(PROGRAMS "${shadewright_shared}" TYPE BIN)
else()
    install(PROGRAMS "${shadewright_shared}" TYPE LIB)
endif()
install(FILES cmake/ShadewrightTargets.cmake "${CMAKE_CURRENT_BINARY_DIR}/ShadewrightConfig.cmake"
    "${CMAKE_CURRENT_BINARY_DIR}/ShadewrightConfigVersion.cmake" DESTINATION "${package_dir}")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/shadewright.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
