#include "spec/node_names.hpp"

#include <fmt/format.h>

namespace opwright {
namespace {

// Up to opset 29, with a space on each side of each.
constexpr std::string_view kOperators =
    " "
    "Abs Acos Acosh Add AffineGrid And ArgMax ArgMin Asin Asinh Atan Atanh Attention AveragePool "
    "BatchNormalization Bernoulli BitCast BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor "
    "BlackmanWindow Cast CastLike CausalConvWithState Ceil Celu CenterCropPad Clip Col2Im "
    "Compress Concat ConcatFromSequence Constant ConstantOfShape Conv ConvInteger ConvTranspose "
    "Cos Cosh CumProd CumSum DFT DeformConv DepthToSpace DequantizeLinear DequantizePacked Det "
    "Div Dropout DynamicQuantizeLinear Einsum Elu Equal Erf Exp Expand Expm1 EyeLike Flatten "
    "Floor GRU Gather GatherElements GatherND GeGLU Gelu Gemm GlobalAveragePool GlobalLpPool "
    "GlobalMaxPool Greater GreaterOrEqual GridSample GroupNormalization GroupedMatMul "
    "HammingWindow HannWindow HardSigmoid HardSwish Hardmax Identity If ImageDecoder "
    "InstanceNormalization IsInf IsNaN LRN LSTM LayerNormalization LeakyRelu Less LessOrEqual "
    "LinearAttention Log Log1p LogCumSumExp LogSoftmax Loop LpNormalization LpPool MatMul "
    "MatMulInteger Max MaxPool MaxRoiPool MaxUnpool Mean MeanVarianceNormalization "
    "MelWeightMatrix Min Mish Mod Mul Multinomial Neg NegativeLogLikelihoodLoss NonMaxSuppression "
    "NonZero Not OneHot Optional OptionalGetElement OptionalHasElement Or PRelu Pack Pad Pow "
    "QLinearConv QLinearMatMul QuantizeLinear RMSNormalization RNN RandomNormal RandomNormalLike "
    "RandomUniform RandomUniformLike Range Reciprocal ReduceL1 ReduceL2 ReduceLogSum "
    "ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare "
    "RegexFullMatch Relu Reshape Resize ReverseSequence RoiAlign RotaryEmbedding Round STFT Scan "
    "Scatter ScatterElements ScatterND Selu SequenceAt SequenceConstruct SequenceEmpty "
    "SequenceErase SequenceInsert SequenceLength SequenceMap Shape Shrink Sigmoid Sign Sin Sinh "
    "Size Slice Softmax SoftmaxCrossEntropyLoss Softplus Softsign SpaceToDepth Split "
    "SplitToSequence Sqrt Squeeze StringConcat StringNormalizer StringSplit Sub Sum SwiGLU Swish "
    "Tan Tanh TensorScatter TfIdfVectorizer ThresholdedRelu Tile TopK Transpose Trilu Unique "
    "Unpack Unsqueeze Upsample Where Xor ";

// Experiments that ONNX has dropped.
constexpr std::string_view kParsersOwn = " ImageScaler ParametricSoftplus ScaledTanh ";

bool is_listed(std::string_view list, std::string_view name) {
  return name.find(' ') == std::string_view::npos &&
         list.find(fmt::format(" {} ", name)) != std::string_view::npos;
}

}  // namespace

bool is_onnx_operator(std::string_view name) { return is_listed(kOperators, name); }

bool is_known_to_parser(std::string_view name) {
  return is_onnx_operator(name) || is_listed(kParsersOwn, name);
}

std::string node_name(const OpSpec& spec) {
  return is_known_to_parser(spec.name) ? spec.name + "_opwright" : spec.name;
}

std::vector<std::string> node_names(const OpSpec& spec) {
  if (!is_known_to_parser(spec.name)) return {spec.name};
  return {spec.name, node_name(spec)};
}

}  // namespace opwright
