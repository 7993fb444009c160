# The C API's example, built with the tests. It sees only the public headers.
if(STRATA_TESTS)
  add_executable(count_elements examples/count_elements.c)
  target_include_directories(count_elements PRIVATE include)
  target_link_libraries(count_elements PRIVATE $<LINK_ONLY:strata_core>)
endif()
