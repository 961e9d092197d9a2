// opwright._native. python/opwright/_native.pyi gives its types.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "formats/spec_file.hpp"
#include "hosts/python/arguments.hpp"
#include "hosts/python/numpy_like.hpp"
#include "hosts/python/run.hpp"
#include "hosts/python/torch/infer.hpp"
#include "hosts/python/torch/shortcut.hpp"
#include "hosts/python/values.hpp"
#include "hosts/torch/schema.hpp"
#include "opwright/library.hpp"
#include "spec/batch.hpp"
#include "spec/node_names.hpp"
#include "spec/plugin_fields.hpp"

namespace opwright::python {
namespace {

PyObject* exception_type(ErrorKind kind) {
  if (kind == ErrorKind::refused) return PyExc_ValueError;
  return kind == ErrorKind::unreadable ? PyExc_OSError : PyExc_RuntimeError;
}

void raise_error(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    PyErr_SetString(exception_type(error.kind()), error.what());
  }
}

std::vector<Signature> functions_of(const std::vector<Operator>& operators) {
  return {operators.begin(), operators.end()};
}

std::vector<std::string> attribute_names(const Signature& function) {
  std::vector<std::string> names;
  names.reserve(function.attribute_specs().size());
  for (const AttributeSpec* attribute : function.attribute_specs())
    names.push_back(attribute->name);
  return names;
}

nb::list shape_input_types(const Signature& function) {
  nb::list types;
  for (const AttributeSpec* input : shape_inputs_of(function.spec()))
    types.append(to_python(input->dtype.value_or(DType::int64)));
  return types;
}

nb::dict fields_of(const Signature& function, const ArrayLibrary& library,
                   const nb::tuple& arguments, std::size_t outputs) {
  nb::dict fields;
  for (const auto& [name, value] : plugin_fields(
           function.spec(), function.node_attributes(TupleArguments(arguments, library)), outputs))
    fields[name.c_str()] = to_python(value);
  return fields;
}

void make_node(ArrayNode* node, const Signature& function, const ArrayLibrary& library,
               const nb::tuple& arguments) {
  new (node) ArrayNode(function, TupleArguments(arguments, library));
}

std::vector<std::optional<std::size_t>> batch_axes(const OpSpec& spec,
                                                   const std::vector<TensorSpec>& tensors) {
  std::vector<std::optional<std::size_t>> axes;
  axes.reserve(tensors.size());
  for (const TensorSpec& tensor : tensors) axes.push_back(batch_axis(spec, tensor));
  return axes;
}

void define(nb::module_& module) {
  // PyTorch's dispatcher keeps its kernels until after Python has shut down.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_error);

  const nb::class_<ArrayLibrary> library(module, "ArrayLibrary");
  nb::class_<NumPyLike, ArrayLibrary>(module, "NumPyLike").def(nb::init<nb::object>());
  nb::class_<TorchTensors, ArrayLibrary>(module, "TorchTensors").def(nb::init<>());

  nb::class_<ArrayNode>(module, "Node").def("__init__", make_node);
  nb::class_<Signature>(module, "Function")
      .def_prop_ro("name", [](const Signature& self) { return self.spec().name; })
      .def_prop_ro("node_name", [](const Signature& self) { return node_name(self.spec()); })
      .def_prop_ro("version", [](const Signature& self) { return self.spec().version; })
      .def_prop_ro("namespace", [](const Signature& self) { return self.spec().name_space; })
      .def_prop_ro("domain", [](const Signature& self) { return self.spec().domain; })
      .def_prop_ro("attribute_names", attribute_names)
      .def_prop_ro("input_count", [](const Signature& self) { return self.spec().inputs.size(); })
      .def_prop_ro("output_count", [](const Signature& self) { return self.spec().outputs.size(); })
      .def_prop_ro("takes_num_outputs", &Signature::takes_num_outputs)
      .def("plugin_fields", fields_of)
      .def_prop_ro("shape_input_types", shape_input_types)
      .def_prop_ro("has_size_outputs",
                   [](const Signature& self) { return has_size_outputs(self.spec()); })
      .def("run", run, nb::arg(), nb::arg(), nb::arg().none() = nb::none())
      .def_prop_ro(
          "input_batch_axes",
          [](const Signature& self) { return batch_axes(self.spec(), self.spec().inputs); })
      .def_prop_ro(
          "output_batch_axes",
          [](const Signature& self) { return batch_axes(self.spec(), self.spec().outputs); })
      .def_prop_ro("torch_name", [](const Signature& self) { return torch::name_of(self.spec()); })
      .def("torch_schema",
           [](const Signature& self, bool of_instance) {
             return torch::schema_of(
                 self, of_instance ? torch::Overload::instance : torch::Overload::plain);
           })
      .def("infer_outputs", infer_outputs);
  nb::class_<Shortcut>(module, "Shortcut")
      .def(nb::init<Signature, const TorchTensors&, const std::string&>(), nb::keep_alive<1, 3>())
      .def("run", &Shortcut::run);

  module.def("builtin_functions", [] { return functions_of(builtin_operators()); });
  module.def("load_library", [](const std::string& path) {
    const Library loaded = load_library(path);
    return nb::make_tuple(loaded.name, functions_of(loaded.operators));
  });
  module.def("tidy_spec", [](const std::string& text) {
    const SpecFile file = read_specs("the derived spec", text);
    file.diagnostics.throw_errors();
    return print_specs(file.specs);
  });
  module.def("check_used_gpus", check_used_gpus);
  module.def("cuda_device_count", cuda_device_count);
  module.attr("version") = OPWRIGHT_VERSION;
}

}  // namespace
}  // namespace opwright::python

NB_MODULE(_native, module) { opwright::python::define(module); }
