find_package(SPIRV-Headers REQUIRED)
faltung_stage(faltung_ir)
target_link_libraries(faltung_targets PRIVATE SPIRV-Headers::SPIRV-Headers)

if(FALTUNG_SPIRV_CROSS)
  foreach(part core glsl msl hlsl) # Each needs those before it.
    find_package(spirv_cross_${part} REQUIRED)
  endforeach()
  target_link_libraries(faltung_targets PRIVATE spirv-cross-msl spirv-cross-hlsl)
  faltung_unoptimised(shading.cpp)
else()
  set_source_files_properties(shading.cpp PROPERTIES HEADER_FILE_ONLY ON)
  set_source_files_properties(export.cpp PROPERTIES COMPILE_DEFINITIONS FALTUNG_WITHOUT_SPIRV_CROSS)
endif()
