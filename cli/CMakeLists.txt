find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PNG REQUIRED)

faltung_stage(faltung_api)
target_link_libraries(faltung_cli PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json PNG::PNG)
target_compile_definitions(faltung_cli PRIVATE FALTUNG_VERSION="${PROJECT_VERSION}")
# These two are slow to optimise and spend no time running.
set_source_files_properties(arguments.cpp json.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(faltung main.cpp)
target_link_libraries(faltung PRIVATE faltung_cli)
faltung_warnings(faltung)
