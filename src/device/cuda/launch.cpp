#include "device/cuda/launch.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "device/arguments.h"
#include "device/cuda/module.h"
#include "device/cuda/occupancy.h"

namespace kgauge {
namespace {

int function_attribute(CUfunction function, CUfunction_attribute attribute) {
  int value = 0;
  check_cuda(cuda().cuFuncGetAttribute(&value, attribute, function), "describe a kernel");
  return value;
}

std::array<unsigned, 3> padded(const Shape& extents) {
  std::array<unsigned, 3> all{1, 1, 1};
  std::copy(extents.begin(), extents.end(), all.begin());
  return all;
}

void prepare_geometry(const CudaContext& context, CUfunction function, const Launch& launch) {
  const int most_threads = function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  if (element_count(launch.block) > most_threads) {
    fail_as(Cause::DoesNotFit, launch.grid_where,
            "a block of {} threads is more than the {} that {} allows; use a smaller block",
            element_count(launch.block), most_threads, launch.entry);
  }
  const auto grid = padded(launch.grid);
  for (int d = 0; d < 3; ++d) {
    const int most =
        device_attribute(context.device(), static_cast<CUdevice_attribute>(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + d));
    if (std::cmp_greater(grid.at(d), most))
      fail_as(Cause::DoesNotFit, launch.grid_where,
              "the grid {} exceeds {} in dimension {}; move the excess to dimension 0", format_shape(launch.grid), most,
              d);
  }
  const int most_shared = device_attribute(context.device(), CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) -
                          function_attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  if (launch.shared_bytes > most_shared) {
    fail_as(Cause::DoesNotFit, launch.grid_where,
            "{} bytes of dynamic shared memory are more than the {} that this GPU has left for {}; use less",
            launch.shared_bytes, most_shared, launch.entry);
  }
  if (launch.shared_bytes > function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)) {
    check_cuda(cuda().cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                         static_cast<int>(launch.shared_bytes)),
               "raise the shared memory limit");
  }
}

void check_hopper_features(const CudaContext& context, const Launch& launch) {
  constexpr int kHopper = 9;
  const bool has_map = std::any_of(launch.arguments.begin(), launch.arguments.end(),
                                   [](const Argument& each) { return each.kind == Argument::Kind::TensorMap; });
  if ((!has_map && !launch.dependent && element_count(launch.cluster) == 1) ||
      device_attribute(context.device(), CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) >= kHopper)
    return;
  fail_as(Cause::DoesNotFit, launch.grid_where,
          "clusters, tensor maps and dependent launches need compute capability 9.0; leave this GPU out with where = "
          "\"device.capability >= 90\"");
}

void check_residency(const CudaContext& context, CUfunction function, const Launch& launch) {
  int each = 0;
  check_cuda(cuda().cuOccupancyMaxActiveBlocksPerMultiprocessor(
                 &each, function, static_cast<int>(element_count(launch.block)), launch.shared_bytes),
             "ask for the occupancy");
  const int units = device_attribute(context.device(), CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  if (element_count(launch.grid) <= int64_t{each} * units) return;
  fail_as(Cause::DoesNotFit, launch.grid_where,
          "all {} blocks of a cooperative launch must run at once, and this GPU has room for {} of {}; make the grid "
          "at most \"{} * device.units\"",
          element_count(launch.grid), each * units, launch.entry, each);
}

// A plain copy looks only at the size of an element. One that adds needs its type.
CUtensorMapDataType map_type(DType type) {
  switch (type) {
    case DType::F64: return CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
    case DType::F32: return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    case DType::F16: return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    case DType::BF16: return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    case DType::I64: return CU_TENSOR_MAP_DATA_TYPE_INT64;
    case DType::I32: return CU_TENSOR_MAP_DATA_TYPE_INT32;
    case DType::U32: return CU_TENSOR_MAP_DATA_TYPE_UINT32;
    default:
      return block_bytes(type) == 8   ? CU_TENSOR_MAP_DATA_TYPE_UINT64
             : block_bytes(type) == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                                      : CU_TENSOR_MAP_DATA_TYPE_UINT8;
  }
}

CUtensorMap encode_map(const Argument& argument, const std::vector<Span>& tensors, const Location& where) {
  static_assert(sizeof(CUtensorMap) == kTensorMapBytes);
  const auto& [shape, strides, box, swizzle_bytes] = argument.map;
  // The driver's dimensions are fastest first, and it takes no stride for the first.
  const std::vector<cuuint64_t> extents(shape.rbegin(), shape.rend());
  std::vector<cuuint64_t> strides_bytes(strides.rbegin(), strides.rend());
  for (cuuint64_t& stride : strides_bytes) stride *= block_bytes(argument.dtype);
  const std::vector<cuuint32_t> sides(box.rbegin(), box.rend());
  const std::vector<cuuint32_t> steps(shape.size(), 1);
  const CUtensorMapSwizzle swizzle = swizzle_bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
                                     : swizzle_bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                                     : swizzle_bytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                                                           : CU_TENSOR_MAP_SWIZZLE_NONE;
  CUtensorMap map{};
  const CUresult result = cuda().cuTensorMapEncodeTiled(
      &map, map_type(argument.dtype), shape.size(), span_of(argument, tensors).pointer(), extents.data(),
      strides_bytes.data() + 1, sides.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
      CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (result != CUDA_SUCCESS)
    fail(where, "the driver refuses {}: {}; check its box and its strides", argument.label,
         describe_cuda_result(result));
  return map;
}

std::vector<CUlaunchAttribute> attributes_of(const Launch& launch) {
  std::vector<CUlaunchAttribute> attributes;
  const auto add = [&](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
    return attributes.emplace_back(CUlaunchAttribute{.id = id}).value;
  };
  if (launch.cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  if (launch.dependent)
    add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION).programmaticStreamSerializationAllowed = 1;
  if (const auto [x, y, z] = padded(launch.cluster); element_count(launch.cluster) > 1)
    add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {x, y, z};
  return attributes;
}

}  // namespace

// The driver and the runtime number their errors alike. The runtime alone has "invalid configuration".
Cause cause_of_launch_error(int error) {
  constexpr int kInvalidConfiguration = 9;
  constexpr std::array<int, 5> kTooLarge{CUDA_ERROR_INVALID_VALUE, kInvalidConfiguration,
                                         CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
                                         CUDA_ERROR_INVALID_CLUSTER_SIZE};
  return contains(kTooLarge, error) ? Cause::DoesNotFit : Cause::Launch;
}

void prepare_launch(const CudaContext& context, CUfunction function, const Launch& launch) {
  constexpr int64_t kLargestPortableCluster = 8;
  check_hopper_features(context, launch);
  prepare_geometry(context, function, launch);
  if (launch.cooperative) check_residency(context, function, launch);
  if (element_count(launch.cluster) > kLargestPortableCluster)
    check_cuda(cuda().cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
               "allow a large cluster");
}

Resources resources_of(const CudaContext& context, CUfunction function, const Launch& launch) {
  const char* symbol = launch.entry.c_str();
  cuda().cuFuncGetName(&symbol, function);
  return with_occupancy(
      {.name = kernel_name_of(symbol),
       .registers = function_attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS),
       .local_bytes = function_attribute(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
       .shared_bytes = function_attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) + launch.shared_bytes,
       .block_threads = element_count(launch.block),
       .blocks = element_count(launch.grid)},
      occupancy_limits(context.device()));
}

Call bind_launch(const CudaContext& context, CUfunction function, const Launch& launch,
                 const std::vector<Span>& tensors) {
  const auto arguments =
      std::make_shared<PackedArguments>(launch, tensors, reinterpret_cast<uintptr_t>(context.stream()));
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    if (launch.arguments[i].kind != Argument::Kind::TensorMap) continue;
    const CUtensorMap map = encode_map(launch.arguments[i], tensors, launch.arguments_where);
    std::memcpy(arguments->pointers()[i], &map, sizeof(map));
  }
  return [&launch, arguments, function, stream = context.stream(), grid = padded(launch.grid),
          block = padded(launch.block), attributes = attributes_of(launch)]() mutable {
    const auto shared_bytes = static_cast<unsigned>(launch.shared_bytes);
    const CUlaunchConfig config{
        grid[0],  grid[1],      grid[2], block[0],          block[1],
        block[2], shared_bytes, stream,  attributes.data(), static_cast<unsigned>(attributes.size())};
    const CUresult result = attributes.empty()
                                ? cuda().cuLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1],
                                                        block[2], shared_bytes, stream, arguments->pointers(), nullptr)
                                : cuda().cuLaunchKernelEx(&config, function, arguments->pointers(), nullptr);
    if (result == CUDA_SUCCESS) return;
    CudaContext::synchronize();  // an earlier launch may be the cause
    fail_as(cause_of_launch_error(result), launch.grid_where,
            "{} cannot be launched with grid {} and block {}: {}; change them to what the kernel needs", launch.entry,
            format_shape(launch.grid), format_shape(launch.block), describe_cuda_result(result));
  };
}

}  // namespace kgauge
