# The program of the tarball: the same objects, linked with every library inside. It is built only
# on request, and only where the static libraries are installed.
find_file(static_http libmicrohttpd.a PATHS ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
find_file(static_curl libcurl.a PATHS ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
add_library(static_stand_ins OBJECT EXCLUDE_FROM_ALL packaging/static.c)
target_include_directories(static_stand_ins PRIVATE include src)
if(STRATA_SANITIZE OR NOT static_http OR NOT static_curl)
  return()
endif()

# The server speaks no TLS, and downloads use neither cookies, Kerberos nor protocols but HTTP.
execute_process(COMMAND ${CMAKE_NM} -u ${static_http} ${static_curl}
                OUTPUT_VARIABLE undefined ERROR_QUIET)
string(REGEX MATCHALL " (gnutls|gss|GSS|ldap|ber|libssh2|ssh|sftp|RTMP|psl|idn2)_[A-Za-z0-9_]+"
       left_out "${undefined}")
list(REMOVE_DUPLICATES left_out)
list(TRANSFORM left_out REPLACE " (.+)" "-Wl,--defsym=\\1=left_out")

# Imported targets name shared libraries by path, so the names are taken from pkg-config's lists.
set(static_libraries microhttpd ${libraries_LIBRARIES} ${symbol_libraries_LIBRARIES}
    iberty unistring ssl crypto nghttp2 brotlidec brotlicommon acl zstd lz4 lzma bz2 z m)

add_executable(strata_static EXCLUDE_FROM_ALL $<TARGET_OBJECTS:strata> $<TARGET_OBJECTS:strata_core>)
target_link_libraries(strata_static PRIVATE static_stand_ins Threads::Threads
                      -Wl,--start-group ${static_libraries} -Wl,--end-group)
target_link_options(strata_static PRIVATE -static-pie -s -Wl,--gc-sections ${left_out}
                    -Wl,--wrap=dlopen,--wrap=curl_library_load -Wl,-Map=strata_static.map)
