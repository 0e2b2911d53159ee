find_package(SPIRV-Headers REQUIRED)
foreach(part core glsl msl hlsl) # Each needs those before it.
  find_package(spirv_cross_${part} REQUIRED)
endforeach()

faltung_stage(faltung_compiler)
target_link_libraries(faltung_targets PRIVATE SPIRV-Headers::SPIRV-Headers spirv-cross-msl spirv-cross-hlsl)
# It is slow to optimise, and its time is spent in the library.
set_source_files_properties(shading.cpp PROPERTIES COMPILE_OPTIONS -O0)
