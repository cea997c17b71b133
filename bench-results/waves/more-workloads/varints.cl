// Decodes a stream of variable-length integers for each lane, with runs.
PREPARE { for (uint i = 0; i < 256 * 128; i++) data[i] = mix(i) & 0xffffff7f & (mix(~i) | 0x7f7f7f7f); }
RUN {
  global const unsigned char *from = (global const unsigned char *)(data + 128 * LANE);
  for (uint written = 0; written < 160;) {
    uint value = 0, shift = 0, byte;
    do byte = *from++, value |= (byte & 127) << shift, shift += 7;
    while (byte & 128);
    for (uint run = value & 7 ? 1 : 1 + (value >> 3 & 15); run; run--) out[192 * LANE + written++] = value;
  }
}
