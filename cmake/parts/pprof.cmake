# The code that packs and unpacks pprof's messages.
find_program(protoc_c NAMES protoc-c REQUIRED)
set(pprof_folder ${PROJECT_SOURCE_DIR}/src/formats/pprof)
file(MAKE_DIRECTORY ${generated})
add_custom_command(OUTPUT ${generated}/pprof.pb-c.c ${generated}/pprof.pb-c.h
  COMMAND ${protoc_c} --proto_path=${pprof_folder} --c_out=${generated} pprof.proto
  DEPENDS ${pprof_folder}/pprof.proto)
target_sources(strata_core PRIVATE ${generated}/pprof.pb-c.c ${generated}/pprof.pb-c.h)
target_include_directories(strata_core SYSTEM PRIVATE ${generated})
