/* A stand-in for NVIDIA's driver library, written from cuda.h. Its device memory is the host's.
 *
 * Like the real one, it opens the device files, reads /proc, names a thread and reserves address
 * space when it starts, and takes only assembled modules. It hands each launch to launches.py.
 * It logs to the file nvidia0, and fails as the file nvidiactl says: `full` or `hang`.
 */
#define _GNU_SOURCE
#include <cuda.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int device = -1, control = -1;

static int can_open(const char *path, int flags) {
  int file = open(path, flags);
  return file >= 0 && close(file) == 0;
}

CUresult cuInit(unsigned flags) {
  char name[64];
  if (device >= 0) return CUDA_SUCCESS;
  sprintf(name, "/proc/self/task/%d/comm", gettid());
  if (!can_open(name, O_WRONLY) || !can_open("/proc/self/maps", O_RDONLY) ||
      !can_open("/proc/cpuinfo", O_RDONLY) || !can_open("/sys/devices/system/cpu", O_RDONLY))
    return CUDA_ERROR_OPERATING_SYSTEM;
  if (mmap(NULL, 256UL << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
    return CUDA_ERROR_OUT_OF_MEMORY;
  control = open(DEVICES "/nvidiactl", O_RDWR | O_CLOEXEC);
  device = open(DEVICES "/nvidia0", O_RDWR | O_APPEND | O_CLOEXEC);
  if (device < 0 || control < 0 || !can_open(DEVICES "/nvidia-uvm", O_RDWR))
    return CUDA_ERROR_NO_DEVICE;
  dprintf(device, "context\n");
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  if (device < 0) return CUDA_ERROR_NOT_INITIALIZED;
  char fault = 0;
  pread(control, &fault, 1, 0);
  if (fault == 'f') return CUDA_ERROR_OUT_OF_MEMORY;
  if (fault == 'h') sleep(60);
  *module = (CUmodule)1;
  return memcmp(image, "\177ELF", 4) ? CUDA_ERROR_INVALID_IMAGE : CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  *function = (CUfunction)strdup(name);
  return CUDA_SUCCESS;
}

/* A GPU's memory costs the host nothing to find or to free. Large pages that stay come near that. */
void keep_memory_cheap(void) {
  size_t size = 8UL << 30, page = 2UL << 20;
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  char *heap = malloc(size);
  if (heap) madvise(heap + page - (size_t)heap % page, size - page, MADV_HUGEPAGE);
  free(heap);
}

typedef void Launch(CUfunction function, unsigned x, unsigned y, unsigned z, void **arguments);
static Launch *chip;

void on_launch(Launch *callback) { chip = callback; }

void log_work(double seconds) { dprintf(device, "work %f\n", seconds); }

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                          void **extra) {
  if (device < 0) return CUDA_ERROR_NOT_INITIALIZED;
  dprintf(device, "launch %s\n", (const char *)function);
  chip(function, config->gridDimX, config->gridDimY, config->gridDimZ, arguments);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice number) {
  if (device < 0) return CUDA_ERROR_NOT_INITIALIZED;
  *value = 1024;
  if (attribute == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) *value = 232448;
  if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *value = 114; /* an H100 PCIe */
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
  *value = attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0;
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr pointer) {
  *(CUdeviceptr *)value = pointer;
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr pointer) {
  for (unsigned i = 0; i < count; i++) {
    if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_POINTER) *(CUdeviceptr *)values[i] = pointer;
    if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) *(unsigned *)values[i] = 2;
  }
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
  *text = error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "the stand-in refused";
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) { *context = (CUcontext)1; return CUDA_SUCCESS; }
CUresult cuCtxGetDevice(CUdevice *number) { *number = 0; return CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice *number, int ordinal) { *number = 0; return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int *version) { *version = CUDA_VERSION; return CUDA_SUCCESS; }

#define SUCCEEDS(name) \
  int succeed_##name(void) __asm__(#name); \
  int succeed_##name(void) { return CUDA_SUCCESS; }

SUCCEEDS(cuCtxGetLimit)
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuCtxSetLimit)
SUCCEEDS(cuDevicePrimaryCtxRetain)
SUCCEEDS(cuFuncSetAttribute)
SUCCEEDS(cuFuncSetCacheConfig)
SUCCEEDS(cuModuleUnload)
SUCCEEDS(cuStreamIsCapturing)
