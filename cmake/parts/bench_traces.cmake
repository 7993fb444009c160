add_executable(repeat_etl EXCLUDE_FROM_ALL bench/programs/repeat_etl.c)
target_link_libraries(repeat_etl PRIVATE strata_core)
