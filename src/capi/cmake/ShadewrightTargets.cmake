# The two libraries as targets, for the build and for the installed package. Whoever includes this has set their folders.

set(shadewright_static "${shadewright_library_dir}/${CMAKE_STATIC_LIBRARY_PREFIX}shadewright_c${CMAKE_STATIC_LIBRARY_SUFFIX}")

# The system libraries are those of Rust's standard library.
if(WIN32)
    set(shadewright_system_libraries ntdll userenv ws2_32 dbghelp)
    set(shadewright_shared "${shadewright_runtime_dir}/shadewright_c.dll")
    if(MSVC)
        set(shadewright_import "${shadewright_library_dir}/shadewright_c.dll.lib")
    else()
        set(shadewright_import "${shadewright_library_dir}/libshadewright_c.dll.a")
    endif()
else()
    set(shadewright_system_libraries m ${CMAKE_DL_LIBS})
    if(NOT ANDROID)
        list(APPEND shadewright_system_libraries pthread)
    endif()
    set(shadewright_shared "${shadewright_library_dir}/libshadewright_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
    set(shadewright_import "")
endif()

add_library(Shadewright::static STATIC IMPORTED ${shadewright_scope})
set_target_properties(Shadewright::static PROPERTIES
    IMPORTED_LOCATION "${shadewright_static}"
    INTERFACE_INCLUDE_DIRECTORIES "${shadewright_include_dir}"
    INTERFACE_LINK_LIBRARIES "${shadewright_system_libraries}")

add_library(Shadewright::shared SHARED IMPORTED ${shadewright_scope})
set_target_properties(Shadewright::shared PROPERTIES
    IMPORTED_LOCATION "${shadewright_shared}"
    IMPORTED_IMPLIB "${shadewright_import}"
    INTERFACE_INCLUDE_DIRECTORIES "${shadewright_include_dir}")
