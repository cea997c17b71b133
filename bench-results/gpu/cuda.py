"""Times a kernel of PTX through the CUDA driver."""

from __future__ import annotations

import ctypes as c

RUNS, GROUP = 10, 64


class Cuda:
    """The first device. Its memory is freed when the process ends."""

    def __init__(self) -> None:
        self.driver = c.CDLL("libcuda.so.1")
        device, context, name = c.c_int(), c.c_void_p(), c.create_string_buffer(256)
        self.call("cuInit", 0)
        self.call("cuDeviceGet", c.byref(device), 0)
        self.call("cuDeviceGetName", name, len(name), device)
        self.call("cuDevicePrimaryCtxRetain", c.byref(context), device)
        self.call("cuCtxSetCurrent", context)
        self.name = name.value.decode()

    def call(self, function: str, *arguments: object) -> None:
        if status := getattr(self.driver, function)(*arguments):
            name = c.c_char_p()
            self.driver.cuGetErrorName(status, c.byref(name))
            raise OSError(f"{function} gives {name.value.decode() if name.value else status}")

    def time(self, ptx: str, data: bytes, lanes: int, copies: int) -> tuple[float, bytes]:
        """The least time of `run(data, out, lanes)` in microseconds, and what its last copy wrote. Each copy has an `out` as long as `data`."""
        module, kernel, start, end = (c.c_void_p() for _ in range(4))
        source, out, count, size = c.c_uint64(), c.c_uint64(), c.c_uint32(lanes), c.c_size_t(len(data))
        self.call("cuModuleLoadData", c.byref(module), ptx.encode())
        self.call("cuModuleGetFunction", c.byref(kernel), module, b"run")
        self.call("cuEventCreate", c.byref(start), 0)
        self.call("cuEventCreate", c.byref(end), 0)
        self.call("cuMemAlloc_v2", c.byref(source), size)
        self.call("cuMemAlloc_v2", c.byref(out), c.c_size_t(copies * len(data)))
        self.call("cuMemcpyHtoD_v2", source, data, size)
        arguments = (c.c_void_p * 3)(*map(c.addressof, (source, out, count)))
        times, milliseconds = [], c.c_float()
        for _ in range(RUNS):
            self.call("cuMemsetD8_v2", out, 0, c.c_size_t(copies * len(data)))
            self.call("cuEventRecord", start, None)
            self.call("cuLaunchKernel", kernel, lanes // GROUP, copies, 1, GROUP, 1, 1, 0, None, arguments, None)
            self.call("cuEventRecord", end, None)
            self.call("cuEventSynchronize", end)
            self.call("cuEventElapsedTime", c.byref(milliseconds), start, end)
            times.append(1000 * milliseconds.value)
        result = c.create_string_buffer(len(data))
        self.call("cuMemcpyDtoH_v2", result, c.c_uint64(out.value + (copies - 1) * len(data)), size)
        self.call("cuMemFree_v2", source)
        self.call("cuMemFree_v2", out)
        return min(times), result.raw
