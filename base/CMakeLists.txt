faltung_stage(fmt::fmt Threads::Threads ${CMAKE_DL_LIBS} $<$<PLATFORM_ID:Windows>:shlwapi>)
if(EMSCRIPTEN) # The compiler needs none of these, and WebAssembly has no halves.
  set_source_files_properties(disk_cache.cpp elements.cpp parallel.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()
