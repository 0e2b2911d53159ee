faltung_tests(faltung_api)
target_include_directories(test_cases PRIVATE ${PROJECT_SOURCE_DIR})
