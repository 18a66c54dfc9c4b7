cmake_minimum_required(VERSION 3.22)
project(my_cast LANGUAGES C)
find_package(mxcheck REQUIRED)

add_library(my_cast MODULE my_cast.c)
target_link_libraries(my_cast PRIVATE mxcheck::plugin m)

enable_testing()
add_test(NAME my_cast.L1 COMMAND mxcheck::mxcheck run --plugin $<TARGET_FILE:my_cast>
  --level L1 --contract --case cast:in=f32,fmt=e4m3,rule=floor --report report)
