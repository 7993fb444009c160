# The program of the tarball: the same objects, linked with every library inside. It is built only
# on request, and only where the static libraries are installed.
find_file(static_http libmicrohttpd.a PATHS ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
add_library(static_stand_ins OBJECT EXCLUDE_FROM_ALL packaging/static.c)
if(STRATA_SANITIZE OR NOT static_http)
  return()
endif()

execute_process(COMMAND ${CMAKE_NM} -u ${static_http} OUTPUT_VARIABLE undefined ERROR_QUIET)
string(REGEX MATCHALL "gnutls_[a-z0-9_]+" tls_functions "${undefined}")
list(REMOVE_DUPLICATES tls_functions)
list(TRANSFORM tls_functions REPLACE ".+" "-Wl,--defsym=\\0=without_tls")

# Imported targets name shared libraries by path, so the names are taken from pkg-config's lists.
set(static_libraries microhttpd ${libraries_LIBRARIES} ${symbol_libraries_LIBRARIES}
    iberty unistring acl zstd lz4 lzma bz2 z m)
list(REMOVE_ITEM static_libraries curl)

add_executable(strata_static EXCLUDE_FROM_ALL $<TARGET_OBJECTS:strata> $<TARGET_OBJECTS:strata_core>)
target_link_libraries(strata_static PRIVATE static_stand_ins Threads::Threads
                      -Wl,--start-group ${static_libraries} -Wl,--end-group)
target_link_options(strata_static PRIVATE -static-pie -s -Wl,--gc-sections ${tls_functions}
                    -Wl,--wrap=dlopen,--wrap=dlerror -Wl,-Map=strata_static.map)
