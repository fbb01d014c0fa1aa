cmake_minimum_required(VERSION 3.21)
project(scale LANGUAGES CXX HIP)

add_executable(scale scale.hip host.cpp)
if(RDC)
  target_sources(scale PRIVATE twice.hip)
  target_compile_options(scale PRIVATE $<$<COMPILE_LANGUAGE:HIP>:-fgpu-rdc -DAPART>)
  target_link_options(scale PRIVATE -fgpu-rdc --hip-link)
  # What CMAKE_HIP_LINKER_LAUNCHER does from CMake 4.1 on.
  list(JOIN CMAKE_HIP_COMPILER_LAUNCHER " " launcher)
  set_target_properties(scale PROPERTIES RULE_LAUNCH_LINK "${launcher}")
endif()
