faltung_stage(faltung_dsl faltung_passes faltung_targets faltung_runtime)
find_package(nlohmann_json REQUIRED)
target_link_libraries(faltung_api PRIVATE nlohmann_json::nlohmann_json)
# It is slow to optimise and spends no time running.
set_source_files_properties(tuning_store.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_custom_command(
  OUTPUT build.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION} -DOUTPUT=build.cpp -P
          ${PROJECT_SOURCE_DIR}/cmake/hash_sources.cmake
  DEPENDS ${PROJECT_SOURCE_DIR}/cmake/hash_sources.cmake faltung_compiler faltung_dsl faltung_passes faltung_targets
          compile.cpp program_cache.cpp
  VERBATIM)
target_sources(faltung_api PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/build.cpp)
