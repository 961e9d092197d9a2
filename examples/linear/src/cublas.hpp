// cuBLAS, loaded at run time so that the plugin still opens on a machine that lacks it.
#pragma once

#include <cublas_v2.h>

#include <opwright/sdk/cuda/check.hpp>
#include <opwright/sdk/shared_library.hpp>

namespace linear_op {

struct Cublas {
  /// Throws, and names the file, if cuBLAS is missing.
  static const Cublas& get() {
    static const Cublas functions;
    return functions;
  }

  void check(cublasStatus_t status) const {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    throw opwright::Error(opwright::ErrorKind::device,
                          std::string("cuBLAS failed: ") + describe(status));
  }

  opwright::sdk::SharedLibrary library{"libcublas.so." + std::to_string(CUBLAS_VER_MAJOR),
                                       "Linear on a GPU"};
  decltype(&cublasCreate_v2) create =
      library.function<decltype(cublasCreate_v2)>("cublasCreate_v2");
  decltype(&cublasDestroy_v2) destroy =
      library.function<decltype(cublasDestroy_v2)>("cublasDestroy_v2");
  decltype(&cublasSetStream_v2) set_stream =
      library.function<decltype(cublasSetStream_v2)>("cublasSetStream_v2");
  decltype(&cublasSetWorkspace_v2) set_workspace =
      library.function<decltype(cublasSetWorkspace_v2)>("cublasSetWorkspace_v2");
  decltype(&cublasSgemm_v2) sgemm = library.function<decltype(cublasSgemm_v2)>("cublasSgemm_v2");
  decltype(&cublasGetStatusString) describe =
      library.function<decltype(cublasGetStatusString)>("cublasGetStatusString");
};

class Handle {
 public:
  explicit Handle(const Cublas& cublas) : cublas_(cublas) {
    // A stream's first run may be one that a graph is capturing.
    const opwright::gpu::RelaxedCapture relaxed;
    cublas.check(cublas.create(&handle_));
  }
  ~Handle() { cublas_.destroy(handle_); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  operator cublasHandle_t() const { return handle_; }

 private:
  const Cublas& cublas_;
  cublasHandle_t handle_ = nullptr;
};

}  // namespace linear_op
