find_package(PNG REQUIRED)
find_package(TIFF REQUIRED)
find_package(OpenEXR REQUIRED)
find_package(nlohmann_json REQUIRED)
faltung_tests(faltung_cli PNG::PNG TIFF::TIFF OpenEXR::OpenEXR nlohmann_json::nlohmann_json)
target_include_directories(test_cli PRIVATE ${PROJECT_SOURCE_DIR})
set_property(SOURCE process.cpp PROPERTY COMPILE_DEFINITIONS FALTUNG_TOOL="$<TARGET_FILE:faltung>")
add_dependencies(test_cli faltung)

add_test(NAME no_driver COMMAND faltung devices)
set_tests_properties(no_driver PROPERTIES
  ENVIRONMENT "VK_DRIVER_FILES=${CMAKE_CURRENT_BINARY_DIR}/none.json;OCL_ICD_VENDORS=${CMAKE_CURRENT_BINARY_DIR}/none.icd;CUDA_VISIBLE_DEVICES=-1"
  PASS_REGULAR_EXPRESSION "faltung: error: no Vulkan 1.1 device was found. Install .* mesa-vulkan-drivers")

# The benchmark checks each of its rows against the host, so a shrunken run tests it and the compiler together.
if(TARGET faltung-bench)
  add_test(NAME bench COMMAND faltung-bench --shrink 65536 --warm-up 0)
  add_test(NAME bench_awkward COMMAND faltung-bench odd-fir-1 odd-colour-1 odd-small-1 --shrink 4096 --warm-up 0 --cold)
  add_test(NAME bench_edges COMMAND faltung-bench edges --shrink 4096 --warm-up 0)
  add_test(NAME bench_collect COMMAND faltung-bench r2c-2d-1080p --collect timings.txt --samples 3 --shrink 4096 --warm-up 0)
  set_tests_properties(bench_collect PROPERTIES PASS_REGULAR_EXPRESSION "r2c-2d-1080p: [1-9][0-9]* schedules")
  get_target_property(bench_sources faltung-bench SOURCES)
  if(peers/vkfft.cpp IN_LIST bench_sources)
    add_test(NAME bench_vkfft COMMAND faltung-bench pulse-1024 c2c-1021 --vkfft --shrink 4096 --warm-up 0)
    set_tests_properties(bench_vkfft PROPERTIES FAIL_REGULAR_EXPRESSION "VkFFT: ")
  endif()
endif()
