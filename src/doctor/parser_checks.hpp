// What TensorRT's parser does to a node on its way to a plugin.
#pragma once

#include "doctor/catalogue.hpp"

namespace opwright::onnx {

/// Whether the node reaches a plugin at all. If not, a finding says where it goes.
bool check_route(tensorrt::Parser parser, const std::vector<Offer>& offers, const Node& node,
                 const Model& model, Findings& findings);

/// Whether the parser's own importer would give a standard node another meaning.
bool is_misread(tensorrt::Parser parser, const Node& node);

/// With the types in which its inputs reach the plugin.
Use as_parsed(tensorrt::Parser parser, Use use);

/// Reports the inputs that cannot be passed, and notes those that change their type.
void check_inputs(tensorrt::Parser parser, const Use& use, Findings& findings);

/// Reports the outputs that the spec makes of a type which TensorRT lacks.
void check_output_types(tensorrt::Parser parser, const OpSpec& spec, const Use& use,
                        const ModelFile& file, Findings& findings);

/// The fields that the plugin gets. Reports each attribute that does not arrive as it is meant.
std::vector<tensorrt::Field> check_fields(const std::vector<tensorrt::FieldInfo>& advertised,
                                          const Node& node, const ModelFile& file,
                                          Findings& findings);

}  // namespace opwright::onnx
