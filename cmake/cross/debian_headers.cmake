# For a cross build on Debian, whose libraries are for Linux alone. Give this file as CMAKE_PROJECT_faltung_INCLUDE.
# It lends the build the packages that are only headers, and compiles fmt. SPIRV-Cross and the codecs are left out.
set(lent ${PROJECT_BINARY_DIR}/debian-headers)
file(MAKE_DIRECTORY ${lent})
foreach(folder boost CLI fmt nlohmann spirv vk_video vulkan)
  file(CREATE_LINK /usr/include/${folder} ${lent}/${folder} SYMBOLIC)
endforeach()

function(faltung_lend package target)
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${target} INTERFACE ${lent})
  target_link_libraries(${target} INTERFACE ${ARGN})
  file(WRITE ${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/${package}Config.cmake "")
endfunction()

add_library(cross_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt.cpp)
if(MINGW) # Every program links this library, so it also carries the mend for libstdc++.
  target_sources(cross_fmt PRIVATE ${CMAKE_CURRENT_LIST_DIR}/utf8_paths.cpp)
endif()
target_include_directories(cross_fmt SYSTEM PRIVATE ${lent})
target_compile_features(cross_fmt PRIVATE cxx_std_20)

faltung_lend(fmt fmt::fmt cross_fmt)
faltung_lend(Boost Boost::headers)
target_compile_definitions(Boost::headers INTERFACE BOOST_NO_CXX98_FUNCTION_BASE) # libc++ has dropped it.
faltung_lend(CLI11 CLI11::CLI11)
faltung_lend(nlohmann_json nlohmann_json::nlohmann_json)
faltung_lend(SPIRV-Headers SPIRV-Headers::SPIRV-Headers)
set(Vulkan_INCLUDE_DIR ${lent} CACHE PATH "")
set(FALTUNG_SPIRV_CROSS OFF CACHE BOOL "")
foreach(package PNG JPEG TIFF OpenEXR SndFile)
  set(CMAKE_DISABLE_FIND_PACKAGE_${package} ON)
endforeach()
