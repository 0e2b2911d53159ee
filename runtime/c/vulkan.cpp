// faltung/vulkan.h
#include "faltung/vulkan.h"

#include "faltung/vulkan.hpp"
#include "runtime/c/boundary.h"

using namespace faltung;
using namespace faltung::c;

struct faltung_recorder {
  Recorder value;
};

namespace {

std::vector<BufferRange> ranges_of(const faltung_buffer_range* ranges, size_t count, const char* name) {
  std::vector<BufferRange> all;
  for (const faltung_buffer_range& range : list_of(ranges, count, name))
    all.push_back({range.buffer, range.offset, range.bytes});
  return all;
}

std::vector<Resource> resources_of(const faltung_resource* resources, size_t count) {
  std::vector<Resource> all;
  for (const faltung_resource& resource : list_of(resources, count, "resources")) {
    all.emplace_back(required(resource.name, "a resource's name"),
                     ranges_of(resource.ranges, resource.range_count, "a resource's ranges"));
    all.back().image = resource.image;
    if (resource.layout != VK_IMAGE_LAYOUT_UNDEFINED) all.back().layout = resource.layout;
  }
  return all;
}

}  // namespace

faltung_status faltung_limits_of(VkPhysicalDevice physical, faltung_limits* limits, faltung_error** error) {
  return guarded(error, [&] { *required(limits, "limits") = to_c(limits_of(physical)); });
}

faltung_status faltung_device_adopt(const faltung_vulkan_device* vulkan, const faltung_cache_options* cache,
                                    faltung_device** device, faltung_error** error) {
  return make_handle(device, error, [&] {
    const faltung_vulkan_device& given = *required(vulkan, "vulkan");
    return adopt_device({given.physical, given.device, given.enabled, given.queue_family, given.queue},
                        cache ? from_c(*cache) : CacheOptions());
  });
}

faltung_status faltung_recorder_create(const faltung_executable* executable, size_t count,
                                       const faltung_resource* resources, size_t scratch_count,
                                       const faltung_buffer_range* scratch, faltung_recorder** recorder,
                                       faltung_error** error) {
  return faltung_recorder_create_in(executable, count, resources, scratch_count, scratch, 0, nullptr, recorder,
                                    error);
}

faltung_status faltung_recorder_create_in(const faltung_executable* executable, size_t count,
                                          const faltung_resource* resources, size_t scratch_count,
                                          const faltung_buffer_range* scratch, size_t setup_count,
                                          const faltung_buffer_range* setup, faltung_recorder** recorder,
                                          faltung_error** error) {
  return make_handle(recorder, error, [&] {
    return Recorder(required(executable, "executable")->value, resources_of(resources, count),
                    ranges_of(scratch, scratch_count, "scratch"), ranges_of(setup, setup_count, "setup"));
  });
}

faltung_status faltung_recorder_with(const faltung_recorder* recorder, size_t count,
                                     const faltung_resource* changed, faltung_recorder** other,
                                     faltung_error** error) {
  return make_handle(other, error,
                     [&] { return required(recorder, "recorder")->value.with(resources_of(changed, count)); });
}

faltung_status faltung_recorder_record_setup(const faltung_recorder* recorder, VkCommandBuffer commands,
                                             faltung_error** error) {
  return guarded(error, [&] { required(recorder, "recorder")->value.record_setup(commands); });
}

faltung_status faltung_recorder_record(const faltung_recorder* recorder, VkCommandBuffer commands, size_t count,
                                       const faltung_param* params, faltung_error** error) {
  return guarded(error, [&] {
    std::array<ParamValue, 128> few;
    std::vector<ParamValue> many(count > few.size() ? count : 0);
    const std::span<ParamValue> values(many.empty() ? few.data() : many.data(), count);
    for (size_t i = 0; const faltung_param& param : list_of(params, count, "params"))
      values[i++] = {required(param.name, "a param's name"), param.value};
    required(recorder, "recorder")->value.record(commands, values);
  });
}

void faltung_recorder_free(faltung_recorder* recorder) { delete recorder; }
