faltung_stage(faltung_dsl faltung_passes faltung_targets faltung_runtime)

add_custom_command(
  OUTPUT build.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION} -DOUTPUT=build.cpp -P
          ${PROJECT_SOURCE_DIR}/cmake/hash_sources.cmake
  DEPENDS ${PROJECT_SOURCE_DIR}/cmake/hash_sources.cmake faltung_compiler faltung_dsl faltung_passes faltung_targets
          compile.cpp program_cache.cpp
  VERBATIM)
target_sources(faltung_api PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/build.cpp)
