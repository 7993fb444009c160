# zlib expands what .NET embeds in assemblies. libcurl is loaded at run time.
pkg_check_modules(symbol_libraries REQUIRED IMPORTED_TARGET zlib)
target_link_libraries(strata_core PUBLIC PkgConfig::symbol_libraries ${CMAKE_DL_LIBS})
