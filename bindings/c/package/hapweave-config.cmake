# The targets hapweave::hapweave, which is the shared library, and hapweave::static.
get_filename_component(hapweave_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(hapweave_PLUGIN_DIR "${hapweave_PREFIX}/lib/hapweave")

if(NOT TARGET hapweave::hapweave)
  add_library(hapweave::hapweave SHARED IMPORTED)
  set_target_properties(hapweave::hapweave PROPERTIES
    IMPORTED_LOCATION "${hapweave_PREFIX}/@SHARED@"
    IMPORTED_IMPLIB "${hapweave_PREFIX}/@LINK@"
    INTERFACE_INCLUDE_DIRECTORIES "${hapweave_PREFIX}/include")

  string(REGEX REPLACE " ?-l" ";" hapweave_SYSTEM_LIBRARIES "@SYSTEM@")
  add_library(hapweave::static STATIC IMPORTED)
  set_target_properties(hapweave::static PROPERTIES
    IMPORTED_LOCATION "${hapweave_PREFIX}/lib/@STATIC@"
    INTERFACE_INCLUDE_DIRECTORIES "${hapweave_PREFIX}/include"
    INTERFACE_LINK_LIBRARIES "${hapweave_SYSTEM_LIBRARIES}"
    INTERFACE_LINK_OPTIONS "@HIDE@")
endif()
