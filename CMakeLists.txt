cmake_minimum_required(VERSION 3.22)
project(mxcheck VERSION 0.1.0 LANGUAGES C)

option(MXCHECK_WERROR "Treat warnings as errors" OFF)
option(MXCHECK_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(MXCHECK_FUZZ "Build the libFuzzer targets, with Clang; tools/fuzz sets this" OFF)
option(MXCHECK_KERNELS_ONLY "Build only the kernel library, which needs no other library" OFF)
option(MXCHECK_LONG_CPU_TESTS "Enable L2 to L4 on the CPU in CTest" OFF)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# A parent project's build type is its own. If it has none, only these targets are optimised.
add_compile_options($<$<CONFIG:>:-O3>)
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

include(cmake/Cuda.cmake)
include(cmake/Flags.cmake)
add_subdirectory(kernels)
if(MXCHECK_KERNELS_ONLY)
  return()
endif()

find_package(OpenMP REQUIRED COMPONENTS C)
find_package(HDF5 1.10 REQUIRED COMPONENTS C)
find_package(PkgConfig REQUIRED)

# A static library need not wait for those that it links.
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)
include(cmake/Embed.cmake)
add_subdirectory(common)
add_subdirectory(reference)
add_subdirectory(golden)

add_subdirectory(reports)
add_subdirectory(suites)
add_subdirectory(tools)

include(cmake/Install.cmake)
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  enable_testing()
  add_subdirectory(tests)
endif()
