pkg_check_modules(COMMON_LIBRARIES REQUIRED IMPORTED_TARGET jansson libxxhash libxml-2.0)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(mxcheck_common STATIC ${sources})
target_include_directories(mxcheck_common PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(mxcheck_common PUBLIC _GNU_SOURCE)
target_link_libraries(mxcheck_common PUBLIC m PkgConfig::YAML PRIVATE PkgConfig::COMMON_LIBRARIES OpenMP::OpenMP_C)
