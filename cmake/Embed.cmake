# Writes SYMBOL.c, with the files as SYMBOL_names and SYMBOL_texts, so that the program needs none beside it.
function(embed_files symbol folder)
  foreach(name ${ARGN})
    set(path ${PROJECT_SOURCE_DIR}/${folder}/${name})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
    string(APPEND names "\"${name}\",")
    string(APPEND texts "(const char[]){${bytes}0},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${symbol}.c CONTENT
    "const char *const ${symbol}_names[] = {${names}0};
const char *const ${symbol}_texts[] = {\n${texts}};\n")
endfunction()
