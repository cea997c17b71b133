// driver-figures SHADER.spv...: one line for each compute shader, with its name and the instructions, branches, vector
// registers and waves for each SIMD that Mesa's AMD driver reports. With RADV_FORCE_FAMILY set, it needs no GPU.
#include <string.h>

#include "pipeline.h"

enum { MOST_STATISTICS = 64 };

static const char *const WANTED[] = {"Instructions", "Branches", "VGPRs", "Subgroups per SIMD"};

int main(int count, char **paths) {
  VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR features = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR, .pipelineExecutableInfo = VK_TRUE};
  VkDevice device = open_device(first_device(), &features, VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME);
  VkPipelineLayout layout = make_layout(device, make_bindings(device));
  PFN_vkGetPipelineExecutableStatisticsKHR ask =
      (PFN_vkGetPipelineExecutableStatisticsKHR)vkGetDeviceProcAddr(device, "vkGetPipelineExecutableStatisticsKHR");
  for (int index = 1; index < count; index++) {
    VkPipeline pipeline = compile(device, layout, paths[index], VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR);
    VkPipelineExecutableInfoKHR executable = {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, .pipeline = pipeline};
    VkPipelineExecutableStatisticKHR statistics[MOST_STATISTICS];
    uint32_t given = MOST_STATISTICS;
    for (uint32_t at = 0; at < given; at++)
      statistics[at] = (VkPipelineExecutableStatisticKHR){.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR};
    require(ask(device, &executable, &given, statistics) == VK_SUCCESS, "get the statistics");
    printf("%s", paths[index]);
    for (size_t wanted = 0; wanted < sizeof WANTED / sizeof *WANTED; wanted++) {
      uint32_t at = 0;
      while (at < given && strcmp(statistics[at].name, WANTED[wanted]) != 0)
        at++;
      require(at < given, "find a statistic");
      printf(" %llu", (unsigned long long)statistics[at].value.u64);
    }
    printf("\n");
  }
}
