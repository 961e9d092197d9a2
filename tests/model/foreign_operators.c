// An ONNX Runtime library that owes nothing to opwright. Its kernel is for a GPU, and is never
// made.

#include <onnxruntime_c_api.h>

typedef const OrtCustomOp* Op;

static const char* name(Op op) { return "Scale"; }
static const char* provider(Op op) { return "CUDAExecutionProvider"; }
static size_t one(Op op) { return 1; }
static size_t two(Op op) { return 2; }
static int last_opset(Op op) { return 2; }

static ONNXTensorElementDataType type(Op op, size_t position) {
  return position == 0 ? ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT
                       : ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
}

static OrtCustomOpInputOutputCharacteristic presence(Op op, size_t position) {
  return position == 0 ? INPUT_OUTPUT_REQUIRED : INPUT_OUTPUT_OPTIONAL;
}

static OrtMemType memory(Op op, size_t position) { return OrtMemTypeDefault; }

static const OrtCustomOp kScale = {
    .version = 17,
    .GetName = name,
    .GetExecutionProviderType = provider,
    .GetInputType = type,
    .GetInputTypeCount = two,
    .GetOutputType = type,
    .GetOutputTypeCount = one,
    .GetInputCharacteristic = presence,
    .GetOutputCharacteristic = presence,
    .GetInputMemoryType = memory,
    .GetEndVersion = last_opset,
};

__attribute__((visibility("default"))) OrtStatus* RegisterCustomOps(OrtSessionOptions* options,
                                                                    const OrtApiBase* runtime) {
  const OrtApi* api = runtime->GetApi(16);
  OrtCustomOpDomain* domain = NULL;
  OrtStatus* status = api->CreateCustomOpDomain("mine", &domain);
  if (status == NULL) status = api->CustomOpDomain_Add(domain, &kScale);
  return status == NULL ? api->AddCustomOpDomain(options, domain) : status;
}
