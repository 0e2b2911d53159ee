# Each driver's library is loaded at run time. Only Vulkan's headers are needed to build.
find_path(Vulkan_INCLUDE_DIR vulkan/vulkan.h HINTS $ENV{VULKAN_SDK}/include REQUIRED)
faltung_stage(faltung_program)
target_include_directories(faltung_runtime SYSTEM PUBLIC ${Vulkan_INCLUDE_DIR})
