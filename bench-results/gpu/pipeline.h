// Opens a Vulkan device, and compiles compute shaders that have storage buffers in set 0 and push constants.
#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

enum { BUFFERS = 16, MOST_PUSH_BYTES = 256, MOST_BYTES = 1 << 24 };

// As many of those as the device takes. `first_device` sets them.
static uint32_t push_bytes, buffer_count;

static void require(int holds, const char *what) {
  if (!holds) {
    fprintf(stderr, "cannot %s\n", what);
    exit(1);
  }
}

static VkPhysicalDevice first_device(void) {
  VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo about = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
  VkInstance instance;
  VkPhysicalDevice physical;
  uint32_t count = 1;
  require(vkCreateInstance(&about, NULL, &instance) == VK_SUCCESS, "start Vulkan");
  require(vkEnumeratePhysicalDevices(instance, &count, &physical) >= VK_SUCCESS && count == 1, "find a device");
  VkPhysicalDeviceProperties properties;
  vkGetPhysicalDeviceProperties(physical, &properties);
  VkPhysicalDeviceLimits limits = properties.limits;
  push_bytes = limits.maxPushConstantsSize < MOST_PUSH_BYTES ? limits.maxPushConstantsSize : MOST_PUSH_BYTES;
  buffer_count = limits.maxPerStageDescriptorStorageBuffers < BUFFERS ? limits.maxPerStageDescriptorStorageBuffers : BUFFERS;
  return physical;
}

// `extension` may be null.
static VkDevice open_device(VkPhysicalDevice physical, const void *features, const char *extension) {
  float priority = 1;
  VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
  VkDeviceCreateInfo wishes = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, features, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue,
                               .enabledExtensionCount = extension != NULL, .ppEnabledExtensionNames = &extension};
  VkDevice device;
  require(vkCreateDevice(physical, &wishes, NULL, &device) == VK_SUCCESS, "open the device");
  return device;
}

static VkDescriptorSetLayout make_bindings(VkDevice device) {
  VkDescriptorSetLayoutBinding bindings[BUFFERS];
  for (uint32_t binding = 0; binding < BUFFERS; binding++)
    bindings[binding] = (VkDescriptorSetLayoutBinding){binding, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
  VkDescriptorSetLayoutCreateInfo buffers = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = buffer_count, .pBindings = bindings};
  VkDescriptorSetLayout set;
  require(vkCreateDescriptorSetLayout(device, &buffers, NULL, &set) == VK_SUCCESS, "lay out the buffers");
  return set;
}

static VkPipelineLayout make_layout(VkDevice device, VkDescriptorSetLayout bindings) {
  VkPushConstantRange constants = {VK_SHADER_STAGE_COMPUTE_BIT, 0, push_bytes};
  VkPipelineLayoutCreateInfo whole = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1, .pSetLayouts = &bindings,
                                      .pushConstantRangeCount = 1, .pPushConstantRanges = &constants};
  VkPipelineLayout layout;
  require(vkCreatePipelineLayout(device, &whole, NULL, &layout) == VK_SUCCESS, "lay out the pipeline");
  return layout;
}

static VkPipeline compile(VkDevice device, VkPipelineLayout layout, const char *path, VkPipelineCreateFlags flags) {
  static uint32_t words[MOST_BYTES / 4];
  FILE *file = fopen(path, "rb");
  require(file != NULL, "open a shader");
  VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = fread(words, 1, MOST_BYTES, file), .pCode = words};
  fclose(file);
  VkComputePipelineCreateInfo about = {
      VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .flags = flags, .layout = layout,
      .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"}};
  VkPipeline pipeline;
  require(vkCreateShaderModule(device, &code, NULL, &about.stage.module) == VK_SUCCESS, "load a shader");
  require(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &about, NULL, &pipeline) == VK_SUCCESS, "compile a shader");
  return pipeline;
}
