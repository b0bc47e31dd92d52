cmake_minimum_required(VERSION 3.16)
project(vendor_plugin C)

set(CMAKE_C_STANDARD 99)
find_package(hapweave 0.1 REQUIRED)

# hapweave::static keeps the library's symbols out of the module's exports.
add_library(array_module MODULE module.c)
target_link_libraries(array_module PRIVATE hapweave::static)
set_target_properties(array_module PROPERTIES C_VISIBILITY_PRESET hidden)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Drop the code that is not used, and stay loaded if the host closes the module.
  target_link_options(array_module PRIVATE -Wl,--gc-sections -Wl,-z,nodelete)
endif()

add_executable(host host.c)
target_link_libraries(host PRIVATE ${CMAKE_DL_LIBS})
