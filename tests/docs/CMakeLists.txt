find_package(SPIRV-Tools REQUIRED)

faltung_tests(faltung_api SPIRV-Tools-static)
target_include_directories(test_docs PRIVATE ${PROJECT_SOURCE_DIR})
