# FFTW is linked statically, so that the program can be carried to a machine with a GPU alone.
find_library(FFTW_STATIC libfftw3.a REQUIRED)
find_library(FFTW_LONG_DOUBLE_STATIC libfftw3l.a REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(faltung-verify ${sources})
target_include_directories(faltung-verify PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(faltung-verify PRIVATE faltung_api ${FFTW_STATIC} ${FFTW_LONG_DOUBLE_STATIC})
# These spend no time running.
set_source_files_properties(fixed.cpp generator.cpp harness.cpp machine.cpp main.cpp random.cpp PROPERTIES COMPILE_OPTIONS -O0)
faltung_warnings(faltung-verify)

add_test(NAME fixed COMMAND faltung-verify fixed --validate)
add_test(NAME sweep COMMAND faltung-verify sweep --validate --count 22 --largest 100000)
add_test(NAME random COMMAND faltung-verify random --validate --count 30)
add_test(NAME random_compiles COMMAND faltung-verify random --compile-only --first 30 --count 200)
add_test(NAME large COMMAND faltung-verify large --validate --match planes)
