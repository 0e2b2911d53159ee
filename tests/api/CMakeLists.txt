faltung_tests(faltung_api embed_application)
target_include_directories(test_api PRIVATE ${PROJECT_SOURCE_DIR})
target_link_options(test_api PRIVATE LINKER:--wrap=_Znwm) # driver.cpp counts the calls of operator new.

foreach(example application bloom built_in convolve convolve_c resize run_folder)
  if(TARGET embed_${example})
    faltung_warnings(embed_${example})
  endif()
endforeach()

set(convolved "^1 3 5 7 4 ?\n$")
add_test(NAME embed_cpp COMMAND embed_convolve)
add_test(NAME embed_c COMMAND embed_convolve_c)
add_test(NAME embed_export COMMAND faltung export ${PROJECT_SOURCE_DIR}/examples/embed/filter.fal N=4 K=2 --target spirv
                                   -o filter)
add_test(NAME embed_runtime COMMAND embed_run_folder filter)
add_test(NAME embed_built_in COMMAND embed_built_in)
add_test(NAME embed_bloom COMMAND embed_bloom)
set_tests_properties(embed_cpp embed_c embed_runtime embed_built_in PROPERTIES PASS_REGULAR_EXPRESSION ${convolved})
set_tests_properties(embed_export PROPERTIES FIXTURES_SETUP exported_filter)
set_tests_properties(embed_runtime PROPERTIES FIXTURES_REQUIRED exported_filter)
