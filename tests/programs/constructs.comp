#version 450
// Constructs that can be dissolved.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Values { int values[]; };

int first(int wanted) {
    if (wanted < 0) return values[1];
    values[2] = wanted;
    return 0;
}

void main() {
    int lane = int(gl_LocalInvocationIndex);
    switch (lane) { case 3: values[3] = 1; break; }
    switch (lane) { default: values[4] = lane; break; }
    do { values[5] += lane; } while (false);
    for (;;) { values[6] += lane; break; }
    for (int i = 0; i < lane; i++) {
        if (values[i] == 7) break;
        values[i] = first(values[i + 1]);
    }
    int n = lane;
    do { values[n] = n; n += 64; } while (n < 1000);
}
