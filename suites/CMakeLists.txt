pkg_check_modules(SUITE_FORMATS REQUIRED IMPORTED_TARGET jansson libxxhash)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
embed_files(builtin_suite suites/builtin L0.yaml L1.yaml L2.yaml L3.yaml L4.yaml bench.yaml probe.yaml)
embed_files(definition_files suites/ops/definitions rms_norm.yaml layer_norm.yaml activation.yaml
  gemm_epilogue.yaml int_cast.yaml int_gemm.yaml weight_only_gemm.yaml attention.yaml)

# A folder may include only what its target links, as tests/cli/test_layers.py checks.
function(add_layer folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  add_library(mxcheck_suites_${folder} STATIC ${sources})
  target_link_libraries(mxcheck_suites_${folder} PUBLIC ${ARGN} OpenMP::OpenMP_C)
endfunction()

add_layer(case mxcheck_reference PkgConfig::SUITE_FORMATS)
add_layer(data mxcheck_reference)
add_layer(graph mxcheck_suites_case mxcheck_suites_data mxcheck_golden mxcheck_reports)
add_layer(ops mxcheck_suites_graph)
add_layer(plan mxcheck_suites_ops)
add_layer(judge mxcheck_suites_plan)
add_layer(run mxcheck_suites_judge mxcheck_suites_device ${CMAKE_DL_LIBS})
add_layer(gate mxcheck_suites_run)
add_layer(bringup mxcheck_suites_run)

target_include_directories(mxcheck_suites_data SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
target_sources(mxcheck_suites_ops PRIVATE ${PROJECT_BINARY_DIR}/definition_files.c)
target_sources(mxcheck_suites_plan PRIVATE ${PROJECT_BINARY_DIR}/builtin_suite.c)
set_source_files_properties(gate/facts.c PROPERTIES COMPILE_DEFINITIONS MXCHECK_VERSION="${PROJECT_VERSION}")

add_library(mxcheck_suites_device STATIC device/cpu.c device/cpu_screen.c)
target_link_libraries(mxcheck_suites_device PUBLIC mxcheck_suites_case mxcheck_suites_data mxcheck_builtin)
if(MXCHECK_CUDA)
  target_sources(mxcheck_suites_device PRIVATE
    device/cuda.c device/cuda_screen.c device/launches.c device/busy.cu device/sieve.cu device/sweep.cu device/sums.cu)
else()
  target_sources(mxcheck_suites_device PRIVATE device/no_cuda.c)
endif()

add_library(mxcheck_core INTERFACE)
target_link_libraries(mxcheck_core INTERFACE mxcheck_suites_gate mxcheck_suites_bringup)
