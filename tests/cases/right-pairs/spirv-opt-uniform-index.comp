// An index into push constants has to be uniform, so it matters which lanes load it. The load still gives what was stored.
// RUN: glslangValidator -V --target-env vulkan1.2 %s -o %t.a.spv && spirv-opt -O %t.a.spv -o %t.b.spv
// RUN: eqflow verify %t.a.spv %t.b.spv --require agree

#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint words[]; };
layout(push_constant) uniform Shape { uint strides[4][2]; uint shift; };
uint stride(uint axis) { return strides[axis][1]; }
void main() {
  uint sum = 0;
  for (uint axis = 0; axis < 2; axis++) sum += stride(axis);
  words[0] = sum;
}
