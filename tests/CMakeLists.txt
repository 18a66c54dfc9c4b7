set(has_gpu OFF)
if(MXCHECK_CUDA)
  execute_process(COMMAND nvidia-smi -L RESULT_VARIABLE status OUTPUT_VARIABLE gpus ERROR_QUIET)
  if(status EQUAL 0)
    set(has_gpu ON)
  endif()
endif()
option(MXCHECK_GPU_TESTS "Enable the tests that need a GPU; they fail without one" ${has_gpu})

# CTest then gives each GPU one test at a time, and mxcheck reads which from the environment.
string(REGEX MATCHALL "GPU [0-9]+:" gpus "${gpus}")
if(NOT gpus)
  set(gpus "GPU 0:")
endif()
list(TRANSFORM gpus REPLACE "GPU ([0-9]+):" "{\"id\": \"\\1\"}")
list(JOIN gpus ", " gpus)
file(WRITE ${PROJECT_BINARY_DIR}/gpus.json
  "{\"version\": {\"major\": 1, \"minor\": 0}, \"local\": [{\"gpus\": [${gpus}]}]}\n")
set(CTEST_RESOURCE_SPEC_FILE ${PROJECT_BINARY_DIR}/gpus.json CACHE FILEPATH "The GPUs that CTest shares out")

# The Python package, as pip would lay it out.
set(site ${PROJECT_BINARY_DIR}/python)
file(MAKE_DIRECTORY ${site}/mxcheck)
file(GLOB modules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/python/mxcheck/*.py)
foreach(module ${modules} ${PROJECT_SOURCE_DIR}/include
    ${PROJECT_SOURCE_DIR}/tools/python/mxcheck/torch ${PROJECT_SOURCE_DIR}/tools/python/mxcheck/_tracing
    ${PROJECT_BINARY_DIR}/_bindings.py ${PROJECT_BINARY_DIR}/libmxcheck_runner.so ${PROJECT_BINARY_DIR}/libmxcheck_ops.so)
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${site}/mxcheck/${name} SYMBOLIC)
endforeach()

function(add_labelled_test name labels enabled)
  add_test(NAME ${name} COMMAND ${ARGN})
  # Spinning OpenMP threads would starve the other tests of `ctest -j`.
  set_tests_properties(${name} PROPERTIES LABELS "${labels}"
    ENVIRONMENT "OMP_WAIT_POLICY=passive;MXCHECK_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${site}")
  if(NOT enabled)
    set_tests_properties(${name} PROPERTIES DISABLED ON)
  endif()
  if("gpu" IN_LIST labels)
    set_tests_properties(${name} PROPERTIES RESOURCE_GROUPS gpus:1)
  endif()
endfunction()

foreach(level L0 L1 L2 L3 L4)
  set(run mxcheck run --only ${level} --report ${PROJECT_BINARY_DIR}/reports/${level})
  set(on_cpu ${MXCHECK_LONG_CPU_TESTS})
  if(level MATCHES "L[01]")
    set(on_cpu ON)
  endif()
  add_labelled_test(${level}.cpu "${level};cpu" ${on_cpu} ${run}.cpu --device cpu)
  if(MXCHECK_CUDA)
    add_labelled_test(${level}.cuda "${level};gpu" ${MXCHECK_GPU_TESTS} ${run}.cuda --device cuda)
  endif()
endforeach()
# tools/test has this in place of L1.cpu, which .ci/run runs afterwards.
add_labelled_test(share_of_L1.cpu self ON mxcheck run --only L1 --device cpu --shard 7/8)

add_subdirectory(fuzz)

function(add_unit_tests)
  file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.c)
  if(NOT MXCHECK_CUDA)
    list(FILTER unit_sources EXCLUDE REGEX cuda_)
  endif()
  foreach(source ${unit_sources})
    cmake_path(GET source STEM name)
    add_executable(unit_${name} ${source})
    target_link_libraries(unit_${name} PRIVATE mxcheck_core PkgConfig::CMOCKA)
    add_labelled_test(unit.${name} self ON unit_${name})
    set_tests_properties(unit.${name} PROPERTIES
      SKIP_RETURN_CODE 77 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endforeach()

  set_property(TEST unit.probe APPEND PROPERTY LABELS long)
  target_link_libraries(unit_float_env PRIVATE mxcheck_commands)
  target_link_libraries(unit_api PRIVATE mxcheck_commands)
  target_link_libraries(unit_reach PRIVATE mxcheck_commands)
  target_link_options(unit_reach PRIVATE LINKER:--wrap=device_open_cpu)
  if(MXCHECK_CUDA)
    # Its own functions take the place of the CUDA runtime's.
    target_link_options(unit_cuda_device PRIVATE LINKER:--allow-multiple-definition)
  endif()
endfunction()

pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
if(CMOCKA_FOUND)
  add_unit_tests()
else()
  message(STATUS "cmocka is missing: the unit tests are not registered")
endif()

add_library(modelled STATIC plugins/support/modelled.c)
target_link_libraries(modelled PUBLIC mxcheck_core)

file(GLOB plugin_sources CONFIGURE_DEPENDS plugins/*.c)
if(MXCHECK_CUDA)
  file(GLOB cuda_plugin_sources CONFIGURE_DEPENDS plugins/*.cu)
  list(APPEND plugin_sources ${cuda_plugin_sources})
endif()
foreach(source ${plugin_sources})
  cmake_path(GET source STEM name)
  add_library(${name} MODULE ${source})
  target_link_libraries(${name} PRIVATE modelled)
endforeach()

if(MXCHECK_CUDA)
  add_library(hunt_cublas MODULE ${PROJECT_SOURCE_DIR}/examples/hunt_cublas.c)
  target_include_directories(hunt_cublas PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(hunt_cublas PRIVATE CUDA::cublas CUDA::cudart)
  add_library(cublaslt_epilogue MODULE ${PROJECT_SOURCE_DIR}/examples/cublaslt_epilogue.c)
  target_include_directories(cublaslt_epilogue PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(cublaslt_epilogue PRIVATE CUDA::cublasLt CUDA::cudart)

  # As PTX, so that it measures the instructions of whichever GPU runs it.
  add_executable(approximations instructions/approximations.cu)
  set_target_properties(approximations PROPERTIES CUDA_ARCHITECTURES 80-virtual)
  target_link_libraries(approximations PRIVATE mxcheck_define CUDA::cudart_static)
  add_labelled_test(L4.approximations "L4;gpu" ${MXCHECK_GPU_TESTS} approximations)
endif()

add_executable(detection detection/detection.c detection/faults.c detection/usual.c)
target_link_libraries(detection PRIVATE mxcheck_core)

# For cli.layers.
foreach(layer common define reference golden reports suites_case suites_data suites_graph suites_ops
    suites_plan suites_judge suites_device suites_run suites_gate suites_bringup)
  string(APPEND links "mxcheck_${layer};$<TARGET_PROPERTY:mxcheck_${layer},LINK_LIBRARIES>\n")
endforeach()
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/links.txt CONTENT "${links}")

# The system's Python is the one that has the distribution's h5py.
find_program(MXCHECK_TEST_PYTHON python3 HINTS /usr/bin)
set(MXCHECK_TORCH_PYTHON ${MXCHECK_TEST_PYTHON} CACHE FILEPATH "The interpreter for the PyTorch tests")
file(GLOB command_tests CONFIGURE_DEPENDS cli/test_*.py)
foreach(source ${command_tests})
  cmake_path(GET source STEM name)
  string(REPLACE "test_" "cli." name ${name})
  set(python ${MXCHECK_TEST_PYTHON})
  if(name MATCHES "^cli.torch(_|$)")
    set(python ${MXCHECK_TORCH_PYTHON})
  endif()
  set(command ${python} -m pytest -q -rs -p no:cacheprovider ${source})
  if(name MATCHES "^cli.(torch_)?gpu$")
    add_labelled_test(${name} "self;gpu" ${MXCHECK_GPU_TESTS} ${command})
  elseif(MXCHECK_SANITIZE AND name MATCHES "^cli.(python|python_.*|torch|torch_.*|install)$")
    # An interpreter cannot load a sanitized library.
    add_labelled_test(${name} self OFF ${command})
  else()
    add_labelled_test(${name} self ON ${command})
  endif()
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "\n[0-9]+ (skipped|deselected) in")
endforeach()

# tools/test leaves these to .ci/run.
set(slowest cli.generated cli.install cli.python_attention cli.python_enclosures cli.python_grades
  cli.torch_attention cli.torch_conforms cli.torch_kernels cli.torch_layers cli.torch_ops)
set_property(TEST L1.cpu ${slowest} APPEND PROPERTY LABELS ci)
# Only the nightly run has these under the sanitizers too.
set_property(TEST L1.cpu share_of_L1.cpu cli.generated cli.detection cli.faults cli.gemm_seeds cli.install cli.l1_digests cli.torch_layers
  cli.torch_ops cli.torchao_vectors cli.browser cli.proj_rope cli.evidence cli.gemm_input cli.hunt cli.shards cli.probe
  APPEND PROPERTY LABELS long)
# The longest start first, so that none is left running alone.
set_tests_properties(L1.cpu share_of_L1.cpu PROPERTIES COST 200)
set_tests_properties(cli.evidence cli.faults cli.torch ${slowest} PROPERTIES COST 100)
