# The compiler as WebAssembly. scripts/build-web configures this with Emscripten, and adds the rest of web/.
add_executable(faltung_web compiler.cpp)
target_link_libraries(faltung_web PRIVATE faltung_compiler embind)
faltung_warnings(faltung_web)
set_target_properties(faltung_web PROPERTIES OUTPUT_NAME faltung-wasm)
# The stack is as deep as on Linux, for which the language's limits were set. The page needs no `eval`.
target_link_options(faltung_web PRIVATE -sEXPORT_ES6 -sENVIRONMENT=web,worker -sFILESYSTEM=0 -sALLOW_MEMORY_GROWTH
                                        -sSTACK_SIZE=8MB -sDYNAMIC_EXECUTION=0 --no-entry)
# A higher level would run Binaryen, and conda-forge pairs Emscripten with a version that it cannot use.
target_link_options(faltung_web PRIVATE -O1 LINKER:--strip-all)
