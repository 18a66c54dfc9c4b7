pkg_check_modules(MPFR REQUIRED IMPORTED_TARGET mpfr)

# The definitions are compiled without OpenMP, and nothing here links a kernel.
file(GLOB sources CONFIGURE_DEPENDS define/*.c)
# In the order of convention_id.
embed_files(convention_files reference/conventions
  default.yaml torchao.yaml torchao-cpu.yaml transformer-engine.yaml any.yaml vllm.yaml sglang.yaml
  deepgemm.yaml flashinfer.yaml modelopt.yaml compressed-tensors.yaml non-saturating.yaml)
add_library(mxcheck_define STATIC ${sources} ${PROJECT_BINARY_DIR}/convention_files.c)
target_link_libraries(mxcheck_define PUBLIC mxcheck_common PkgConfig::MPFR)

file(GLOB sources CONFIGURE_DEPENDS enclose/*.c evaluate/*.c fast/*.c)
add_library(mxcheck_reference STATIC ${sources})
target_link_libraries(mxcheck_reference PUBLIC mxcheck_define PRIVATE OpenMP::OpenMP_C)
# Its products are exact, so fusing them changes only the speed.
set_source_files_properties(fast/simd_tile.c PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
# Else a square root would have to set errno, and could not be vectorised.
set_source_files_properties(evaluate/ranges.c PROPERTIES COMPILE_OPTIONS -fno-math-errno)
