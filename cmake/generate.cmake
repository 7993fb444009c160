# Sources that the build writes.
set(generated ${PROJECT_BINARY_DIR}/generated)

# Defines `array`, a NULL-terminated list of every `const struct TYPE NAME_TYPE`. Each NAME is that
# of a FILE matching `pattern`, or of its DIRECTORY.
function(strata_list target array type pattern named_by)
  file(GLOB paths CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${pattern})
  set(names "")
  foreach(path ${paths})
    if(named_by STREQUAL DIRECTORY)
      get_filename_component(path ${path} DIRECTORY)
    endif()
    get_filename_component(name ${path} NAME_WE)
    list(APPEND names ${name}_${type})
  endforeach()
  list(REMOVE_DUPLICATES names)
  set(text "struct ${type};\n")
  set(items "")
  foreach(name ${names})
    string(APPEND text "extern const struct ${type} ${name};\n")
    string(APPEND items "&${name}, ")
  endforeach()
  string(APPEND text "const struct ${type} *const ${array}[] = {${items}0};\n")
  file(GENERATE OUTPUT ${generated}/${array}.c CONTENT "${text}")
  target_sources(${target} PRIVATE ${generated}/${array}.c)
endfunction()

# Builds a file into the program as `const char NAME[]`, with a NUL after it, and
# `const size_t NAME_size`. The file may itself be the output of a custom command.
function(strata_embed target name path)
  file(GENERATE OUTPUT ${generated}/${name}.c CONTENT "__asm__(\".pushsection .rodata\\n\"
    \".globl ${name}, ${name}_size\\n.hidden ${name}, ${name}_size\\n\"
    \"${name}: .incbin \\\"${path}\\\"\\n1: .byte 0\\n\"
    \".balign 8\\n${name}_size: .dc.a 1b - ${name}\\n.popsection\");\n")
  set_source_files_properties(${generated}/${name}.c PROPERTIES OBJECT_DEPENDS ${path})
  target_sources(${target} PRIVATE ${generated}/${name}.c)
endfunction()
