// dispatch GROUPS SHADER.spv: runs a compute shader on the first Vulkan device. Prints the least time of its runs in
// microseconds, a hash of all that it left in its buffers, and the device's name.
//
// The data is made up. The buffers hold floats between 0 and 1, and every word of the push constants is SIDE, which
// most shaders take for a size. Access outside a buffer is caught by `robustBufferAccess`.
#include <stddef.h>

#include "pipeline.h"

enum { WORDS = 1 << 20, BYTES = 4 * WORDS, SIDE = 16, RUNS = 10 };

typedef struct {
  VkBuffer buffer;
  VkDeviceMemory memory;
} Buffer;

// With every feature that the device has.
static VkDevice open_whole_device(VkPhysicalDevice physical) {
  VkPhysicalDeviceVulkan13Features newest = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  VkPhysicalDeviceVulkan12Features newer = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &newest};
  VkPhysicalDeviceVulkan11Features new = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &newer};
  VkPhysicalDeviceFeatures2 features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &new};
  vkGetPhysicalDeviceFeatures2(physical, &features);
  return open_device(physical, &features, NULL);
}

static Buffer allocate(VkPhysicalDevice physical, VkDevice device, VkDeviceSize size, VkMemoryPropertyFlags wanted) {
  VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  VkBufferCreateInfo about = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = usage};
  Buffer made;
  require(vkCreateBuffer(device, &about, NULL, &made.buffer) == VK_SUCCESS, "make a buffer");
  VkMemoryRequirements needs;
  VkPhysicalDeviceMemoryProperties kinds;
  vkGetBufferMemoryRequirements(device, made.buffer, &needs);
  vkGetPhysicalDeviceMemoryProperties(physical, &kinds);
  uint32_t kind = 0;
  while (kind < kinds.memoryTypeCount && !(needs.memoryTypeBits >> kind & 1 && (kinds.memoryTypes[kind].propertyFlags & wanted) == wanted))
    kind++;
  VkMemoryAllocateInfo memory = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = needs.size, .memoryTypeIndex = kind};
  require(kind < kinds.memoryTypeCount && vkAllocateMemory(device, &memory, NULL, &made.memory) == VK_SUCCESS, "allocate memory");
  require(vkBindBufferMemory(device, made.buffer, made.memory, 0) == VK_SUCCESS, "bind memory");
  return made;
}

// Each binding is one part of `all`.
static VkDescriptorSet bind(VkDevice device, VkDescriptorSetLayout bindings, VkBuffer all) {
  VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, BUFFERS};
  VkDescriptorPoolCreateInfo pool = {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1, .poolSizeCount = 1, .pPoolSizes = &size};
  VkDescriptorSetAllocateInfo about = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, .descriptorSetCount = 1, .pSetLayouts = &bindings};
  VkDescriptorSet set;
  require(vkCreateDescriptorPool(device, &pool, NULL, &about.descriptorPool) == VK_SUCCESS, "make a descriptor pool");
  require(vkAllocateDescriptorSets(device, &about, &set) == VK_SUCCESS, "allocate the descriptors");
  for (uint32_t binding = 0; binding < buffer_count; binding++) {
    VkDescriptorBufferInfo part = {all, binding * BYTES, BYTES};
    VkWriteDescriptorSet write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .dstSet = set, .dstBinding = binding, .descriptorCount = 1,
                                  .descriptorType = size.type, .pBufferInfo = &part};
    vkUpdateDescriptorSets(device, 1, &write, 0, NULL);
  }
  return set;
}

static VkCommandBuffer begin(VkDevice device) {
  VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
  VkCommandBufferAllocateInfo about = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandBufferCount = 1};
  VkCommandBufferBeginInfo start = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  VkCommandBuffer commands;
  require(vkCreateCommandPool(device, &pool, NULL, &about.commandPool) == VK_SUCCESS, "make a command pool");
  require(vkAllocateCommandBuffers(device, &about, &commands) == VK_SUCCESS, "allocate a command buffer");
  require(vkBeginCommandBuffer(commands, &start) == VK_SUCCESS, "record commands");
  return commands;
}

static void wait_for_all(VkCommandBuffer commands) {
  VkMemoryBarrier all = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                         .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
  VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  vkCmdPipelineBarrier(commands, stages, stages | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &all, 0, NULL, 0, NULL);
}

int main(int count, char **words) {
  require(count == 3 && atoi(words[1]) > 0, "run without GROUPS and SHADER.spv");
  VkPhysicalDevice physical = first_device();
  VkPhysicalDeviceProperties properties;
  vkGetPhysicalDeviceProperties(physical, &properties);
  require((uint32_t)atoi(words[1]) <= properties.limits.maxComputeWorkGroupCount[0], "start that many groups");
  VkDevice device = open_whole_device(physical);
  VkDescriptorSetLayout bindings = make_bindings(device);
  VkPipelineLayout layout = make_layout(device, bindings);
  VkPipeline pipeline = compile(device, layout, words[2], 0);

  Buffer own = allocate(physical, device, BUFFERS * BYTES, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
  Buffer host = allocate(physical, device, BUFFERS * BYTES, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
  VkDescriptorSet set = bind(device, bindings, own.buffer);
  union { float real; uint32_t bits; } *data;
  require(vkMapMemory(device, host.memory, 0, VK_WHOLE_SIZE, 0, (void **)&data) == VK_SUCCESS, "map memory");
  for (uint32_t at = 0; at < BUFFERS * WORDS; at++)
    data[at].real = (at * 2654435761u >> 8) * 0x1p-24f;
  uint32_t constants[MOST_PUSH_BYTES / 4];
  for (size_t at = 0; at < MOST_PUSH_BYTES / 4; at++)
    constants[at] = SIDE;

  VkQueryPoolCreateInfo queries = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, .queryType = VK_QUERY_TYPE_TIMESTAMP, .queryCount = 2 * RUNS};
  VkQueryPool clock;
  require(vkCreateQueryPool(device, &queries, NULL, &clock) == VK_SUCCESS, "make a clock");
  VkCommandBuffer commands = begin(device);
  VkBufferCopy whole = {.size = BUFFERS * BYTES};
  vkCmdResetQueryPool(commands, clock, 0, 2 * RUNS);
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
  vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, push_bytes, constants);
  for (uint32_t run = 0; run < RUNS; run++) {
    vkCmdCopyBuffer(commands, host.buffer, own.buffer, 1, &whole);
    wait_for_all(commands);
    vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, clock, 2 * run);
    vkCmdDispatch(commands, atoi(words[1]), 1, 1);
    vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, clock, 2 * run + 1);
    wait_for_all(commands);
  }
  vkCmdCopyBuffer(commands, own.buffer, host.buffer, 1, &whole);
  wait_for_all(commands);
  require(vkEndCommandBuffer(commands) == VK_SUCCESS, "record commands");

  VkQueue queue;
  VkSubmitInfo work = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
  vkGetDeviceQueue(device, 0, 0, &queue);
  require(vkQueueSubmit(queue, 1, &work, VK_NULL_HANDLE) == VK_SUCCESS && vkQueueWaitIdle(queue) == VK_SUCCESS, "run the shader");
  uint64_t stamps[RUNS][2], least = UINT64_MAX, hash = 0;
  require(vkGetQueryPoolResults(device, clock, 0, 2 * RUNS, sizeof stamps, stamps, sizeof **stamps, VK_QUERY_RESULT_64_BIT) == VK_SUCCESS, "read the clock");
  for (uint32_t run = 0; run < RUNS; run++)
    least = stamps[run][1] - stamps[run][0] < least ? stamps[run][1] - stamps[run][0] : least;
  for (uint32_t at = 0; at < BUFFERS * WORDS; at++)
    hash = (hash + data[at].bits) * 0x100000001b3;
  printf("%.1f %016llx %s\n", least * properties.limits.timestampPeriod / 1000, (unsigned long long)hash, properties.deviceName);
}
