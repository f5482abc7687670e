#include "device/opencl/api.h"

#include <map>

#include "base/shared_library.h"

namespace kgauge::cl {
namespace {

Api load_api() {
  const auto library =
      SharedLibrary::find({"libOpenCL.so.1", "libOpenCL.so", "/System/Library/Frameworks/OpenCL.framework/OpenCL"});
  if (!library) fail({}, "libOpenCL.so.1 is not installed; for OpenCL on the CPU, run: apt install pocl-opencl-icd");
  Api api{};
#define KGAUGE_LOAD(name) api.name = library->required<decltype(api.name)>(#name)
  KGAUGE_LOAD(clGetPlatformIDs);
  KGAUGE_LOAD(clGetDeviceIDs);
  KGAUGE_LOAD(clGetPlatformInfo);
  KGAUGE_LOAD(clGetDeviceInfo);
  KGAUGE_LOAD(clGetProgramInfo);
  KGAUGE_LOAD(clGetKernelInfo);
  KGAUGE_LOAD(clGetEventProfilingInfo);
  KGAUGE_LOAD(clReleaseContext);
  KGAUGE_LOAD(clReleaseCommandQueue);
  KGAUGE_LOAD(clReleaseMemObject);
  KGAUGE_LOAD(clReleaseProgram);
  KGAUGE_LOAD(clReleaseKernel);
  KGAUGE_LOAD(clReleaseEvent);
  KGAUGE_LOAD(clCreateContext);
  KGAUGE_LOAD(clCreateCommandQueue);
  KGAUGE_LOAD(clCreateBuffer);
  KGAUGE_LOAD(clCreateSubBuffer);
  KGAUGE_LOAD(clCreateProgramWithSource);
  KGAUGE_LOAD(clCreateProgramWithBinary);
  KGAUGE_LOAD(clBuildProgram);
  KGAUGE_LOAD(clGetProgramBuildInfo);
  KGAUGE_LOAD(clCreateKernel);
  KGAUGE_LOAD(clGetKernelArgInfo);
  KGAUGE_LOAD(clGetKernelWorkGroupInfo);
  KGAUGE_LOAD(clSetKernelArg);
  KGAUGE_LOAD(clEnqueueNDRangeKernel);
  KGAUGE_LOAD(clEnqueueReadBuffer);
  KGAUGE_LOAD(clEnqueueWriteBuffer);
  KGAUGE_LOAD(clEnqueueCopyBuffer);
  KGAUGE_LOAD(clEnqueueFillBuffer);
  KGAUGE_LOAD(clFinish);
#undef KGAUGE_LOAD
  return api;
}

}  // namespace

const Api& api() {
  static const Api loaded = load_api();
  return loaded;
}

std::string status_name(Status status) {
  static const std::map<Status, std::string> names{{-4, "CL_MEM_OBJECT_ALLOCATION_FAILURE"},
                                                   {-5, "CL_OUT_OF_RESOURCES"},
                                                   {-6, "CL_OUT_OF_HOST_MEMORY"},
                                                   {-30, "CL_INVALID_VALUE"},
                                                   {-36, "CL_INVALID_COMMAND_QUEUE"},
                                                   {-43, "CL_INVALID_BUILD_OPTIONS"},
                                                   {-50, "CL_INVALID_ARG_VALUE"},
                                                   {-51, "CL_INVALID_ARG_SIZE"},
                                                   {-54, "CL_INVALID_WORK_GROUP_SIZE"},
                                                   {-55, "CL_INVALID_WORK_ITEM_SIZE"},
                                                   {-61, "CL_INVALID_BUFFER_SIZE"},
                                                   {-63, "CL_INVALID_GLOBAL_WORK_SIZE"}};
  return names.contains(status) ? names.at(status) : fmt::format("OpenCL error {}", status);
}

void check(Status status, const char* doing) {
  if (status == kAllocationFailure) fail_as(Cause::OutOfMemory, {}, "the device is out of memory; use a smaller shape");
  if (status != 0)
    fail_as(Cause::Driver, {}, "OpenCL could not {}: {}; check the driver with clinfo", doing, status_name(status));
}

void check_completion(Status status) {
  if (status == 0 || status == kAllocationFailure) return check(status, "");
  throw KernelFault(fmt::format("the kernel faulted on the device ({}); check its indices", status_name(status)));
}

}  // namespace kgauge::cl
