# faltung_embed(<target> NAME <name> PROGRAM <file.fal> [TARGET <spirv>] [ARGUMENTS <argument of `faltung export`>...])
#
# Exports the program whenever it or a file that it imports has changed, and gives <target> the header "<name>.h".
# That holds the folder as `faltung_file <name>_files[]`, for C and C++. Each file has a zero byte after its end.
# In a cross build, set FALTUNG_EXECUTABLE to a tool that runs on the computer that builds.
function(faltung_embed target)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "NAME;PROGRAM;TARGET" "ARGUMENTS")
  if(ARG_UNPARSED_ARGUMENTS OR NOT ARG_PROGRAM OR NOT ARG_NAME MATCHES "^[A-Za-z][A-Za-z0-9_]*$")
    message(FATAL_ERROR "faltung_embed takes a target, NAME and an identifier, PROGRAM and a file, and perhaps TARGET "
                        "and ARGUMENTS")
  endif()
  if(NOT ARG_TARGET)
    set(ARG_TARGET spirv)
  endif()
  set(tool ${FALTUNG_EXECUTABLE})
  if(NOT tool AND NOT TARGET faltung::tool)
    message(FATAL_ERROR "faltung_embed needs the tool: set FALTUNG_TOOL=ON, or FALTUNG_EXECUTABLE to its path")
  elseif(NOT tool)
    set(tool $<TARGET_FILE:faltung::tool>)
  endif()

  cmake_path(ABSOLUTE_PATH ARG_PROGRAM NORMALIZE)
  set(headers ${CMAKE_CURRENT_BINARY_DIR}/faltung_embed/${target})
  set(folder ${headers}/${ARG_NAME})
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/faltung-write-header.cmake)
  add_custom_command(
    OUTPUT ${folder}/manifest.json ${folder}.h
    COMMAND ${tool} export ${ARG_PROGRAM} ${ARG_ARGUMENTS} --target ${ARG_TARGET} -o ${folder} --depfile ${folder}.d
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} -DNAME=${ARG_NAME} -P ${script}
    DEPENDS ${tool} ${ARG_PROGRAM} ${script}
    DEPFILE ${folder}.d
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Exporting ${ARG_NAME} for ${ARG_TARGET}"
    VERBATIM)
  target_sources(${target} PRIVATE ${folder}.h)
  target_include_directories(${target} PRIVATE ${headers} $<TARGET_PROPERTY:faltung::runtime,INTERFACE_INCLUDE_DIRECTORIES>)
endfunction()
