# core/ serves every family of kernels, and adapter/ every family's adapter to the plug-in ABI.
# A family uses only those listed before it: layout, cast, hadamard, gemm, grouped, rope, linear, fused.
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
find_package(OpenMP REQUIRED COMPONENTS C)

add_library(mxcheck_kernels STATIC
  core/checks.c core/scaled.c
  layout/job.c layout/portable.c
  cast/job.c cast/portable.c cast/fp8_job.c cast/fp8_portable.c
  hadamard/job.c hadamard/portable.c
  gemm/job.c gemm/portable.c gemm/long_sum.c gemm/mixed_plan.c gemm/repack_job.c
  grouped/job.c grouped/portable.c
  rope/job.c rope/portable.c
  linear/recipes.c)
add_library(mxcheck::kernels ALIAS mxcheck_kernels)
target_include_directories(mxcheck_kernels PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(mxcheck_kernels PRIVATE OpenMP::OpenMP_C m)

if(MXCHECK_CUDA)
  target_sources(mxcheck_kernels PRIVATE
    layout/swizzle.cu
    cast/cuda.c cast/amax.cu cast/dequantize.cu cast/fp8_cast.cu cast/tile_cast.cu
    hadamard/transform.cu
    gemm/repack.cu
    grouped/cuda.c
    fused/ending.c fused/norm.cu fused/activation.cu)
  target_link_libraries(mxcheck_kernels PUBLIC CUDA::cudart_static PRIVATE stdc++)

  # wgmma exists only in sm_90a, so these files ignore the chosen architectures.
  add_library(mxcheck_hopper OBJECT gemm/mixed.cu rope/fused.cu)
  set_target_properties(mxcheck_hopper PROPERTIES CUDA_ARCHITECTURES 90a-real)

  # Apart, so that a program that only casts does not need cuBLASLt.
  add_library(mxcheck_gemm STATIC
    gemm/cuda.c gemm/few_rows.cu gemm/general.cu gemm/int4.c gemm/mixed_run.c gemm/scale_copy.cu
    gemm/cublaslt.c gemm/cublaslt_cache.c gemm/cublaslt_choice.c gemm/cublaslt_faults.c
    gemm/cublaslt_platform.c gemm/cublaslt_setup.c
    grouped/gemm.cu
    rope/cuda.c rope/unfused.cu $<TARGET_OBJECTS:mxcheck_hopper>)
  add_library(mxcheck::gemm ALIAS mxcheck_gemm)
  target_link_libraries(mxcheck_gemm PUBLIC mxcheck_kernels CUDA::cublasLt)
endif()
if(MXCHECK_KERNELS_ONLY)
  return()
endif()

# The whole kernel library, shared, for the PyTorch ops.
add_library(mxcheck_ops SHARED $<TARGET_OBJECTS:mxcheck_kernels>)
set_target_properties(mxcheck_ops PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(mxcheck_ops PRIVATE mxcheck_kernels)

# The kernels that builtin.h lists. Each adapter is compiled once for each device.
set(adapters builtin.c layout/adapter.c cast/adapter.c hadamard/adapter.c gemm/adapter.c
  grouped/adapter.c rope/adapter.c linear/adapter.c)
add_library(mxcheck_builtin STATIC
  ${adapters} adapter/call.c cast/arguments.c gemm/arguments.c gemm/repacked_variant.c
  rope/arguments.c linear/arguments.c
  fused/arguments.c fused/fused.c fused/norm.c fused/activation.c fused/products.c fused/int_cast.c fused/attention.c)
target_include_directories(mxcheck_builtin PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(mxcheck_builtin PUBLIC mxcheck_kernels PRIVATE OpenMP::OpenMP_C)

if(MXCHECK_CUDA)
  target_sources(mxcheck_ops PRIVATE gemm/cublaslt_loader.c
    $<TARGET_OBJECTS:mxcheck_gemm> $<TARGET_OBJECTS:mxcheck_hopper>)
  target_link_libraries(mxcheck_ops PRIVATE mxcheck_gemm)
  target_link_options(mxcheck_ops PRIVATE LINKER:--exclude-libs,libcudart_static.a,--as-needed,-Bsymbolic)

  add_library(mxcheck_cuda_adapters OBJECT ${adapters} gemm/cublaslt_adapter.c fused/cuda_adapter.c
    instructions/adapter.c)
  target_compile_definitions(mxcheck_cuda_adapters PRIVATE FOR_CUDA)
  target_link_libraries(mxcheck_cuda_adapters PRIVATE mxcheck_gemm)

  # Bare instructions are built for the architectures that have them.
  add_library(mxcheck_instructions OBJECT instructions/cvt.cu instructions/mma_sync.cu)
  add_library(mxcheck_wgmma OBJECT instructions/wgmma.cu)
  # A family's code (f) runs on all its members, but CUDA 12.8 has only code for one chip (a).
  set(architectures 80-real 89-real 90)
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12.9)
    list(APPEND architectures 100a-real 101a-real 120a-real)
  elseif(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 13.0)
    list(APPEND architectures 100f-real 101f-real 120f-real)
  else()
    list(APPEND architectures 100f-real 110f-real 120f-real)
  endif()
  set_target_properties(mxcheck_instructions PROPERTIES CUDA_ARCHITECTURES "${architectures}")
  set_target_properties(mxcheck_wgmma PROPERTIES CUDA_ARCHITECTURES 90a-real)

  target_sources(mxcheck_builtin PRIVATE $<TARGET_OBJECTS:mxcheck_cuda_adapters>
    $<TARGET_OBJECTS:mxcheck_instructions> $<TARGET_OBJECTS:mxcheck_wgmma>)
  target_link_libraries(mxcheck_builtin PUBLIC mxcheck_gemm)
endif()
