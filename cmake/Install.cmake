# The command and the plug-in header; or, for pip, the runner library.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set_target_properties(mxcheck mxcheck_runner PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
if(SKBUILD)
  install(TARGETS mxcheck_runner DESTINATION mxcheck)
  return()
endif()

add_library(plugin INTERFACE)
target_include_directories(plugin INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
install(TARGETS mxcheck plugin EXPORT mxcheck)
install(FILES include/mxcheck/tensor.h include/mxcheck/plugin.h
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/mxcheck)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/mxcheck)
install(EXPORT mxcheck NAMESPACE mxcheck:: FILE mxcheck-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(mxcheck-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/mxcheck-config-version.cmake DESTINATION ${package_folder})
