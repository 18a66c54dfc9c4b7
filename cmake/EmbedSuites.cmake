# Compiles suites/builtin/NAME.yaml into the program, so that it needs no files beside it.
function(embed_suites output)
  foreach(name ${ARGN})
    set(path ${PROJECT_SOURCE_DIR}/suites/builtin/${name}.yaml)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
    string(APPEND names "\"${name}.yaml\",")
    string(APPEND texts "(const char[]){${bytes}0},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${output} CONTENT
    "const char *const builtin_suite_names[] = {${names}};
const char *const builtin_suite_texts[] = {\n${texts}};\n")
endfunction()
