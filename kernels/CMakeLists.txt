add_library(mxcheck_kernels STATIC job.c portable/casts.c portable/swizzle.c)
add_library(mxcheck::kernels ALIAS mxcheck_kernels)
target_include_directories(mxcheck_kernels
  PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE ${PROJECT_SOURCE_DIR})
find_package(OpenMP REQUIRED COMPONENTS C)
target_link_libraries(mxcheck_kernels PRIVATE OpenMP::OpenMP_C)

add_library(mxcheck_builtin STATIC plugin/arguments.c plugin/portable.c)
target_include_directories(mxcheck_builtin PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(mxcheck_builtin PUBLIC mxcheck_kernels)

if(MXCHECK_CUDA)
  file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.c cuda/*.cu)
  target_sources(mxcheck_kernels PRIVATE ${cuda_sources})
  target_link_libraries(mxcheck_kernels PUBLIC CUDA::cudart_static)
  target_sources(mxcheck_builtin PRIVATE plugin/cuda.c)
endif()
