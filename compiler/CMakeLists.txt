find_package(Boost REQUIRED)
find_package(nlohmann_json REQUIRED)

faltung_stage(fmt::fmt)
target_link_libraries(faltung_compiler PRIVATE Boost::headers nlohmann_json::nlohmann_json)
# It is slow to optimise and spends no time running but under the fuzzer.
if(NOT FALTUNG_FUZZ)
  set_source_files_properties(manifest_json.cpp PROPERTIES COMPILE_OPTIONS -O0)
endif()
