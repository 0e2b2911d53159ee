# Builds alone against an installed Faltung, or as a part of Faltung's own build.
cmake_minimum_required(VERSION 3.25)
project(faltung_embed LANGUAGES C CXX)

if(NOT TARGET faltung::faltung)
  find_package(faltung REQUIRED)
endif()
find_package(Vulkan REQUIRED)

add_executable(embed_convolve convolve.cpp)
target_link_libraries(embed_convolve PRIVATE faltung::faltung)

add_executable(embed_convolve_c convolve.c)
target_link_libraries(embed_convolve_c PRIVATE faltung::faltung)
if(FALTUNG_SANITIZE) # The library then needs the sanitizers' runtime for C++.
  set_target_properties(embed_convolve_c PROPERTIES LINKER_LANGUAGE CXX)
endif()

add_executable(embed_run_folder run_folder.cpp)
target_link_libraries(embed_run_folder PRIVATE faltung::runtime)

add_executable(embed_built_in built_in.cpp)
target_link_libraries(embed_built_in PRIVATE faltung::runtime)
faltung_embed(embed_built_in NAME filter PROGRAM filter.fal TARGET spirv ARGUMENTS N=4 K=2)

add_library(embed_application STATIC application.cpp night.cpp)
target_compile_features(embed_application PUBLIC cxx_std_20)
target_link_libraries(embed_application PUBLIC Vulkan::Vulkan)

add_executable(embed_bloom bloom.cpp)
target_link_libraries(embed_bloom PRIVATE embed_application faltung::faltung)

find_package(glfw3 QUIET)
if(glfw3_FOUND)
  add_executable(embed_resize resize.cpp window.cpp)
  target_link_libraries(embed_resize PRIVATE embed_application faltung::runtime glfw)
  faltung_embed(embed_resize NAME glow PROGRAM glow.fal
                ARGUMENTS K=65 --up-to H=2160 W=3840 --image scene=sampled --image result=r11g11b10f)
endif()
