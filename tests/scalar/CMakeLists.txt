find_package(SPIRV-Tools REQUIRED)

faltung_tests(faltung_passes faltung_targets faltung_runtime SPIRV-Tools-static)
