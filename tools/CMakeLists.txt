# A cached golden file is good only for the code that made it. All host code counts, since recipes,
# public headers and the command itself each decide some of the contents.
set(patterns
  common/*.[ch] golden/*.[ch] include/*.h kernels/*.[ch] reference/*.[ch] reports/*.[ch]
  suites/*.[ch] suites/ops/*.yaml reference/*.yaml tools/*.[ch] cmake/Flags.cmake)
list(TRANSFORM patterns PREPEND ${PROJECT_SOURCE_DIR}/)
file(GLOB_RECURSE data_sources CONFIGURE_DEPENDS ${patterns})
add_custom_command(OUTPUT source_digest.c DEPENDS ${data_sources}
  COMMAND ${CMAKE_COMMAND} "-DSOURCES=${data_sources}" -P ${PROJECT_SOURCE_DIR}/cmake/SourceDigest.cmake
  VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS api/*.c cli/*.c)
list(FILTER sources EXCLUDE REGEX /main\\.c$)
add_library(mxcheck_commands OBJECT
  ${sources} bench/bench.c bench/reference.c bench/reference_sums.c bench/reference_defined.c source_digest.c)
target_link_libraries(mxcheck_commands PUBLIC mxcheck_core)
set_target_properties(mxcheck_commands PROPERTIES C_VISIBILITY_PRESET hidden)
if(MXCHECK_CUDA)
  target_sources(mxcheck_commands PRIVATE
    bench/cuda_timing.c ${PROJECT_SOURCE_DIR}/kernels/gemm/cublaslt_loader.c)
  target_link_options(mxcheck_commands PUBLIC LINKER:--as-needed)
  target_compile_definitions(mxcheck_commands PRIVATE MXCHECK_CUDA)
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(mxcheck cli/main.c)
if(SKBUILD)
  # A wheel has room for the kernels only twice, here and in the ops.
  target_link_libraries(mxcheck PRIVATE mxcheck_runner)
  target_include_directories(mxcheck PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(mxcheck PRIVATE _GNU_SOURCE)
  set_target_properties(mxcheck PROPERTIES INSTALL_RPATH $ORIGIN)
else()
  target_link_libraries(mxcheck PRIVATE mxcheck_commands)
endif()

# Exports only mxcheck/api.h and runner.h, so that nothing clashes with the calling program's symbols.
add_library(mxcheck_runner SHARED)
target_link_libraries(mxcheck_runner PRIVATE mxcheck_commands)
target_link_options(mxcheck_runner PRIVATE LINKER:--exclude-libs,ALL)

# The Python package's bindings. Nothing else needs Python, so a build without it only lacks them.
find_program(MXCHECK_BINDINGS_PYTHON python3 HINTS /usr/bin DOC "A Python that has pycparser")
set(python ${MXCHECK_BINDINGS_PYTHON})
if(SKBUILD)
  set(python ${Python_EXECUTABLE})
endif()
execute_process(COMMAND ${python} -c "import pycparser" RESULT_VARIABLE status ERROR_QUIET)
if(NOT status EQUAL 0 AND NOT SKBUILD)
  message(STATUS "pycparser is missing: the Python package gets no bindings")
  return()
endif()
set(headers ${PROJECT_SOURCE_DIR}/include/mxcheck)
file(GLOB all_headers CONFIGURE_DEPENDS ${headers}/*.h)
add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/_bindings.py DEPENDS python/generate_bindings.py ${all_headers}
  COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/python/generate_bindings.py ${CMAKE_C_COMPILER}
    ${PROJECT_BINARY_DIR}/_bindings.py ${headers}/api.h ${headers}/proj_rope.h ${headers}/recipes.h
  VERBATIM)
add_custom_target(mxcheck_bindings DEPENDS ${PROJECT_BINARY_DIR}/_bindings.py)
add_dependencies(mxcheck_runner mxcheck_bindings)
