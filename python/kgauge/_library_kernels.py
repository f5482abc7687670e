"""Tells the kernels of PyTorch and of NVIDIA's libraries from a solution's own, by their names."""

import re

# Each is matched at the start of a name, less its return type.
LIBRARY_NAMES = re.compile(
    "|".join(
        (
            r"(at|at_cuda_detail|c10|pytorch_flash|PyTorchMemEffAttention)::|fmha_cutlass",
            r"(\(anonymous namespace\)::)?(softmax_warp_(for|back)ward|elementwise_kernel_with_index)<",
            r"triton_(poi|red|per|tem|for|unk)_fused",  # what torch.compile wrote
            r"(cudnn|cublas|cublasLt|cufft|cusparse|cusolver)\w*(::|_)|nvjet_|sm\d+_xmma_|_\dx_cudnn_",
            r"(maxwell|volta|turing|ampere|hopper)_\w*(gemm|scudnn|cudnn)",
            r"cutlass\w*::Kernel\w*<cutlass_|cutlass3x_sm\d+",
            r"(internal::)?gemv(x::|2[NT]_kernel|NSP_kernel)|gemm(SN|k1)_\w*kernel|splitKreduce_kernel",
            r"(implicit|precomputed|explicit)_convolve\w*_sgemm|(dot|reduce_1Block)_kernel<\w+, \d+, \d+, cublas",
            r"(regular|vector)_fft",
        )
    )
)


def is_librarys(name: str) -> bool:
    return LIBRARY_NAMES.match(re.sub(r"^(void|std::enable_if<.*?>::type) ", "", name)) is not None
