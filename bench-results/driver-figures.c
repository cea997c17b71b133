// driver-figures SHADER.spv...: one line for each compute shader, with its name and the instructions, branches, vector
// registers and waves for each SIMD that Mesa's AMD driver reports. With RADV_FORCE_FAMILY set, it needs no GPU.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

enum { BUFFERS = 16, PUSH_BYTES = 256, MOST_STATISTICS = 64, MOST_BYTES = 1 << 24 };

static const char *const WANTED[] = {"Instructions", "Branches", "VGPRs", "Subgroups per SIMD"};

static void require(int holds, const char *what) {
  if (!holds) {
    fprintf(stderr, "driver-figures: cannot %s\n", what);
    exit(1);
  }
}

static VkDevice open_device(void) {
  VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo about = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
  VkInstance instance;
  VkPhysicalDevice physical;
  uint32_t count = 1;
  require(vkCreateInstance(&about, NULL, &instance) == VK_SUCCESS, "start Vulkan");
  require(vkEnumeratePhysicalDevices(instance, &count, &physical) >= VK_SUCCESS && count == 1, "find a device");

  const char *extension = VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME;
  float priority = 1;
  VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR features = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR, .pipelineExecutableInfo = VK_TRUE};
  VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
  VkDeviceCreateInfo wishes = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &features, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue,
                               .enabledExtensionCount = 1, .ppEnabledExtensionNames = &extension};
  VkDevice device;
  require(vkCreateDevice(physical, &wishes, NULL, &device) == VK_SUCCESS, "open the device");
  return device;
}

// Storage buffers in set 0, and push constants.
static VkPipelineLayout make_layout(VkDevice device) {
  VkDescriptorSetLayoutBinding bindings[BUFFERS];
  for (uint32_t binding = 0; binding < BUFFERS; binding++)
    bindings[binding] = (VkDescriptorSetLayoutBinding){binding, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
  VkDescriptorSetLayoutCreateInfo buffers = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = BUFFERS, .pBindings = bindings};
  VkDescriptorSetLayout set;
  require(vkCreateDescriptorSetLayout(device, &buffers, NULL, &set) == VK_SUCCESS, "lay out the buffers");
  VkPushConstantRange constants = {VK_SHADER_STAGE_COMPUTE_BIT, 0, PUSH_BYTES};
  VkPipelineLayoutCreateInfo whole = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1, .pSetLayouts = &set,
                                      .pushConstantRangeCount = 1, .pPushConstantRanges = &constants};
  VkPipelineLayout layout;
  require(vkCreatePipelineLayout(device, &whole, NULL, &layout) == VK_SUCCESS, "lay out the pipeline");
  return layout;
}

static VkPipeline compile(VkDevice device, VkPipelineLayout layout, const char *path) {
  static uint32_t words[MOST_BYTES / 4];
  FILE *file = fopen(path, "rb");
  require(file != NULL, "open a shader");
  VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = fread(words, 1, MOST_BYTES, file), .pCode = words};
  fclose(file);
  VkComputePipelineCreateInfo about = {
      VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR, .layout = layout,
      .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"}};
  VkPipeline pipeline;
  require(vkCreateShaderModule(device, &code, NULL, &about.stage.module) == VK_SUCCESS, "load a shader");
  require(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &about, NULL, &pipeline) == VK_SUCCESS, "compile a shader");
  return pipeline;
}

int main(int count, char **paths) {
  VkDevice device = open_device();
  VkPipelineLayout layout = make_layout(device);
  PFN_vkGetPipelineExecutableStatisticsKHR ask =
      (PFN_vkGetPipelineExecutableStatisticsKHR)vkGetDeviceProcAddr(device, "vkGetPipelineExecutableStatisticsKHR");
  for (int index = 1; index < count; index++) {
    VkPipelineExecutableInfoKHR executable = {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, .pipeline = compile(device, layout, paths[index])};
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
