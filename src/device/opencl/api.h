// The part of OpenCL 1.2 that kgauge uses, loaded at run time. It is declared here so that no SDK is needed to build.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace kgauge::cl {

using Status = int32_t;
using Object = void*;  // a platform, device, context, queue, buffer, program, kernel or event
using GetInfo = Status (*)(Object, uint32_t what, size_t size, void* value, size_t* size_out);
using Release = Status (*)(Object);

// clang-format off
enum : uint32_t {
  kPlatformName = 0x0902,
  kDeviceType = 0x1000, kComputeUnits = 0x1002, kMaxWorkGroupSize = 0x1004, kMaxAllocation = 0x1010,
  kBaseAlignmentBits = 0x1019, kCacheSize = 0x101E, kMemorySize = 0x101F, kLocalMemorySize = 0x1023,
  kTimerResolution = 0x1025, kDeviceName = 0x102B, kDriverVersion = 0x102D, kDeviceVersion = 0x102F,
  kProgramBinarySizes = 0x1165, kProgramBinaries = 0x1166, kProgramKernelNames = 0x1168, kBuildLog = 0x1183,
  kKernelArgumentCount = 0x1191, kArgumentAddressSpace = 0x1196, kArgumentTypeName = 0x1198,
  kLocalSpace = 0x119C, kPrivateSpace = 0x119E, kKernelLocalMemorySize = 0x11B2,
  kKernelWorkGroupSize = 0x11B0, kKernelPrivateMemorySize = 0x11B4,
  kRegion = 0x1220, kProfilingStart = 0x1282, kProfilingEnd = 0x1283,
};
// clang-format on
constexpr uint64_t kTypeCpu = 2, kTypeGpu = 4, kTypeAll = 0xFFFFFFFF, kReadWrite = 1, kProfiling = 2;
constexpr Status kAllocationFailure = -4;

struct Api {
  Status (*clGetPlatformIDs)(uint32_t, Object*, uint32_t*);
  Status (*clGetDeviceIDs)(Object, uint64_t, uint32_t, Object*, uint32_t*);
  GetInfo clGetPlatformInfo, clGetDeviceInfo, clGetProgramInfo, clGetKernelInfo, clGetEventProfilingInfo;
  Release clReleaseContext, clReleaseCommandQueue, clReleaseMemObject, clReleaseProgram, clReleaseKernel,
      clReleaseEvent;
  Object (*clCreateContext)(const intptr_t*, uint32_t, const Object*, void*, void*, Status*);
  Object (*clCreateCommandQueue)(Object, Object, uint64_t, Status*);
  Object (*clCreateBuffer)(Object, uint64_t, size_t, void*, Status*);
  Object (*clCreateSubBuffer)(Object, uint64_t, uint32_t, const void*, Status*);
  Object (*clCreateProgramWithSource)(Object, uint32_t, const char**, const size_t*, Status*);
  Object (*clCreateProgramWithBinary)(Object, uint32_t, const Object*, const size_t*, const char**, Status*, Status*);
  Status (*clBuildProgram)(Object, uint32_t, const Object*, const char*, void*, void*);
  Status (*clGetProgramBuildInfo)(Object, Object, uint32_t, size_t, void*, size_t*);
  Object (*clCreateKernel)(Object, const char*, Status*);
  Status (*clGetKernelArgInfo)(Object, uint32_t, uint32_t, size_t, void*, size_t*);
  Status (*clGetKernelWorkGroupInfo)(Object, Object, uint32_t, size_t, void*, size_t*);
  Status (*clSetKernelArg)(Object, uint32_t, size_t, const void*);
  // Each of these ends with the events to wait for and the event to return.
  Status (*clEnqueueNDRangeKernel)(Object, Object, uint32_t, const size_t*, const size_t*, const size_t*, uint32_t,
                                   const Object*, Object*);
  Status (*clEnqueueReadBuffer)(Object, Object, uint32_t, size_t, size_t, void*, uint32_t, const Object*, Object*);
  Status (*clEnqueueWriteBuffer)(Object, Object, uint32_t, size_t, size_t, const void*, uint32_t, const Object*,
                                 Object*);
  Status (*clEnqueueCopyBuffer)(Object, Object, Object, size_t, size_t, size_t, uint32_t, const Object*, Object*);
  Status (*clEnqueueFillBuffer)(Object, Object, const void*, size_t, size_t, size_t, uint32_t, const Object*, Object*);
  Status (*clFinish)(Object);
};

const Api& api();

std::string status_name(Status status);
void check(Status status, const char* doing);
// For calls that wait for the queue, where a failure means that a kernel faulted.
void check_completion(Status status);

// `get` is one of the clGet..Info functions, and `of` its leading arguments.
template <typename T, typename Get, typename... Of>
T query(Get get, Of... of) {
  T value{};
  check(get(of..., sizeof(value), &value, nullptr), "answer a query");
  return value;
}

// Empty if the driver has no answer.
template <typename Get, typename... Of>
std::string query_text(Get get, Of... of) {
  size_t size = 0;
  if (get(of..., 0, nullptr, &size) != 0) return "";
  std::string text(size + 1, '\0');
  get(of..., size, text.data(), nullptr);
  text.resize(text.find('\0'));
  return text;
}

}  // namespace kgauge::cl
