find_package(Vulkan REQUIRED)
faltung_stage(faltung_compiler Threads::Threads)
target_link_libraries(faltung_runtime PRIVATE Vulkan::Vulkan)
