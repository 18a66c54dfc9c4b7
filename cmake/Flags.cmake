# Results must not depend on the compiler, so it may not fuse a multiplication with an addition.
set(c_flags -ffp-contract=off -fno-trapping-math -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes)
# C++17 has no designated initialisers, so a struct may name only its first members.
set(cuda_flags -fmad=false -Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers)
if(MXCHECK_WERROR)
  list(APPEND c_flags -Werror)
  list(APPEND cuda_flags -Werror=all-warnings)
endif()
if(MXCHECK_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  list(APPEND c_flags ${sanitizers} -g -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
endif()
if(MXCHECK_FUZZ)
  # Instrumented loops draw a warning each; the ordinary build is the one that checks warnings.
  list(APPEND c_flags -O1 -w -fsanitize=fuzzer-no-link)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_flags}>" "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")
