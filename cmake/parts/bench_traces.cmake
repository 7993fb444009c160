foreach(tool repeat_etl repeat_nettrace)
  add_executable(${tool} EXCLUDE_FROM_ALL bench/programs/${tool}.c)
  target_link_libraries(${tool} PRIVATE strata_core)
endforeach()
