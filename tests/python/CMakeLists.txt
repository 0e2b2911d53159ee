# An interpreter that was built without a sanitizer cannot load a module that was built with one.
if(NOT FALTUNG_PYTHON OR FALTUNG_SANITIZE)
  return()
endif()
find_package(Python REQUIRED COMPONENTS Interpreter)

file(GLOB suites CONFIGURE_DEPENDS test_*.py)
foreach(suite ${suites})
  cmake_path(GET suite STEM name)
  string(REGEX REPLACE "^test_" "python_" name ${name})
  add_test(NAME ${name} COMMAND ${Python_EXECUTABLE} -m pytest -q -p no:hypothesispytest ${suite})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endforeach()
