// A shift by too much gives any value, so the first version may take the one that the second does.
// RUN: glslangValidator -V --target-env vulkan1.2 %s -o %t.a.spv && spirv-opt -O %t.a.spv -o %t.b.spv
// RUN: eqflow verify %t.a.spv %t.b.spv --require agree

#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint words[]; };
layout(push_constant) uniform Shape { uint size; uint shift; };
void main() {
  uint row = gl_GlobalInvocationID.x >> shift;
  words[row * size + gl_GlobalInvocationID.y] = 1;
}
