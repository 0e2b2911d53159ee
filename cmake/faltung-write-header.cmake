# Usage: cmake -DFOLDER=EXPORTED -DNAME=IDENTIFIER -P faltung-write-header.cmake
# Writes EXPORTED.h, for faltung_embed.
file(GLOB files RELATIVE ${FOLDER} ${FOLDER}/*)
list(FILTER files EXCLUDE REGEX "^\\.")
set(text "/* Written by faltung_embed. */\n#pragma once\n\n#include <faltung/file.h>\n")
string(REPEAT "0x..," 20 row)
set(number 0)
foreach(file ${files})
  file(READ ${FOLDER}/${file} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(REGEX REPLACE "(${row})" "\\1\n" bytes "${bytes}")
  file(SIZE ${FOLDER}/${file} size)
  math(EXPR number "${number} + 1")
  # The union aligns SPIR-V as Vulkan wants it.
  string(APPEND text "\nstatic const union { unsigned char bytes[${size} + 1]; unsigned word; } ${NAME}_file${number} = {{\n${bytes}0}};\n")
  string(APPEND list "    {\"${file}\", ${NAME}_file${number}.bytes, ${size}},\n")
endforeach()
file(WRITE ${FOLDER}.h "${text}\nstatic const faltung_file ${NAME}_files[] = {\n${list}};\n")
