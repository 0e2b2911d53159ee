# Most sources include most of these, and take as long to parse them as to compile their own code.
set(common_headers <algorithm> <array> <bit> <cmath> <complex> <filesystem> <functional> <map> <memory> <numeric>
                   <optional> <set> <span> <string> <unordered_map> <variant> <vector> <fmt/format.h>)

function(faltung_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                                           $<$<BOOL:${FALTUNG_WERROR}>:-Werror>)
endfunction()

# For sources that are slow to optimise and spend no time running.
function(faltung_unoptimised)
  set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
endfunction()

# Makes the library faltung_<folder> from every source below the current folder.
# Its headers are reachable as "<folder>/name.h" only by targets that link it, so a wrong include fails to build.
function(faltung_stage)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  set(headers ${CMAKE_CURRENT_BINARY_DIR}/include)
  file(MAKE_DIRECTORY ${headers})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${headers}/${folder} SYMBOLIC)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(faltung_${folder} STATIC ${sources})
  target_include_directories(faltung_${folder} PUBLIC ${headers} ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(faltung_${folder} PRIVATE -ffunction-sections -fdata-sections)
  target_compile_definitions(faltung_${folder} PRIVATE $<$<PLATFORM_ID:Windows>:FALTUNG_EXPORTS>)
  target_link_libraries(faltung_${folder} PUBLIC ${ARGN})
  faltung_warnings(faltung_${folder})
  if(folder STREQUAL base)
    target_precompile_headers(faltung_base PRIVATE ${common_headers})
  else()
    target_precompile_headers(faltung_${folder} REUSE_FROM faltung_base)
  endif()
endfunction()

# Holds the subfolders of the current stage to the same rule. Each argument is a subfolder, then those that it may
# include, which must have come before it.
function(faltung_layers)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME stage)
  set_target_properties(faltung_${stage} PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/include)
  file(GLOB shared RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.h)
  file(REMOVE_RECURSE ${CMAKE_CURRENT_BINARY_DIR}/layers)
  foreach(layer ${ARGN})
    separate_arguments(visible UNIX_COMMAND ${layer})
    list(GET visible 0 folder)
    list(APPEND known ${folder} ${shared})
    list(REMOVE_ITEM visible .)
    cmake_path(SET headers NORMALIZE ${CMAKE_CURRENT_BINARY_DIR}/layers/${folder})
    file(MAKE_DIRECTORY ${headers}/${stage})
    foreach(name ${visible} ${shared})
      if(NOT name IN_LIST known)
        message(FATAL_ERROR "${stage}/${folder} cannot include ${name}, which comes after it")
      endif()
      file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${headers}/${stage}/${name} SYMBOLIC)
    endforeach()
    file(GLOB_RECURSE sources ${folder}/*.cpp)
    set_source_files_properties(${sources} PROPERTIES INCLUDE_DIRECTORIES ${headers})
  endforeach()
endfunction()
