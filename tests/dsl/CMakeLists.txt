find_library(FFTW_LONG_DOUBLE fftw3l REQUIRED)
faltung_tests(faltung_dsl ${FFTW_LONG_DOUBLE})
