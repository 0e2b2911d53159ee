function(has_the_modules result python)
  execute_process(COMMAND ${python} -c "import numpy, scipy, PIL" RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(PYTHON_WITH_SCIPY python3 HINTS /usr/bin VALIDATOR has_the_modules REQUIRED)

file(GLOB lessons CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.fal)
foreach(lesson ${lessons})
  cmake_path(GET lesson STEM name)
  add_test(NAME lesson_${name} COMMAND ${PYTHON_WITH_SCIPY} -B ${PROJECT_SOURCE_DIR}/examples/run.py ${name} --small
                                       --faltung $<TARGET_FILE:faltung> --pictures ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
