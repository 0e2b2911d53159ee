find_package(SPIRV-Headers REQUIRED)

faltung_stage(faltung_compiler)
target_link_libraries(faltung_targets PRIVATE SPIRV-Headers::SPIRV-Headers)
