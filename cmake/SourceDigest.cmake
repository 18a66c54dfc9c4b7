# Script: writes source_digest.c, with one digest of the contents of SOURCES.
foreach(source ${SOURCES})
  file(SHA256 ${source} digest)
  string(SHA256 all "${all}${digest}")
endforeach()
file(WRITE source_digest.c "const char source_digest[] = \"${all}\";\n")
