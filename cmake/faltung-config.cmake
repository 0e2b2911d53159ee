include(${CMAKE_CURRENT_LIST_DIR}/faltung-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/faltung-embed.cmake)
