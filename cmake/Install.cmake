# What `cmake --install` and the CPack packages hold; or, for pip, the command, libraries, headers and bindings.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set_target_properties(mxcheck mxcheck_runner mxcheck_ops PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
if(SKBUILD)
  install(TARGETS mxcheck mxcheck_runner mxcheck_ops DESTINATION mxcheck)
  install(DIRECTORY include DESTINATION mxcheck)
  install(FILES ${PROJECT_BINARY_DIR}/_bindings.py DESTINATION mxcheck)
  return()
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/mxcheck)
# One export for each component, so that a plug-in's build needs neither CUDA nor OpenMP.
function(install_component component)
  install(TARGETS ${ARGN} EXPORT ${component} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${component} NAMESPACE mxcheck:: DESTINATION ${package_folder})
endfunction()

add_library(plugin INTERFACE)
set_target_properties(mxcheck_runner PROPERTIES EXPORT_NAME runner)
set_target_properties(mxcheck_kernels PROPERTIES EXPORT_NAME kernels)
install_component(base mxcheck plugin mxcheck_runner)
if(MXCHECK_CUDA)
  set_target_properties(mxcheck_gemm PROPERTIES EXPORT_NAME gemm)
  install_component(kernels mxcheck_kernels mxcheck_gemm)
else()
  install_component(kernels mxcheck_kernels)
endif()

configure_file(cmake/mxcheck-config.cmake.in mxcheck-config.cmake @ONLY)
write_basic_package_version_file(mxcheck-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/mxcheck-config.cmake ${PROJECT_BINARY_DIR}/mxcheck-config-version.cmake
  DESTINATION ${package_folder})

add_custom_command(OUTPUT mxcheck.1 DEPENDS mxcheck tools/cli/mxcheck.1.in cmake/ManPage.cmake
  COMMAND ${CMAKE_COMMAND} -DMXCHECK=$<TARGET_FILE:mxcheck> -DVERSION=${PROJECT_VERSION}
    -P ${PROJECT_SOURCE_DIR}/cmake/ManPage.cmake)
add_custom_target(man_page ALL DEPENDS mxcheck.1)

install(DIRECTORY include/mxcheck TYPE INCLUDE)
install(DIRECTORY suites/builtin/ DESTINATION ${CMAKE_INSTALL_DATADIR}/mxcheck/suites)
install(FILES reports/report.schema.json DESTINATION ${CMAKE_INSTALL_DATADIR}/mxcheck)
install(FILES ${PROJECT_BINARY_DIR}/mxcheck.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "checks low-precision GPU kernels bit for bit against MPFR")
set(CPACK_PACKAGE_DESCRIPTION "MXFP8, MXFP6, MXFP4 and NVFP4 casts and block-scaled products, with no tuned tolerance.")
set(CPACK_PACKAGE_CONTACT "The mxcheck project" CACHE STRING "The .deb's maintainer")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
