find_package(SPIRV-Tools REQUIRED)

faltung_tests(faltung_api SPIRV-Tools-static)
