// Runs an AOTInductor package with no Python in the process.
// Usage: run_package PACKAGE INPUTS OUTPUTS [LIBRARY...], where the tensors are a pickled tuple.

#include <dlfcn.h>
#include <torch/csrc/inductor/aoti_package/model_package_loader.h>
#include <torch/csrc/jit/serialization/pickle.h>

#include <fstream>
#include <iostream>

int main(int count, char** arguments) try {
  for (int i = 4; i < count; ++i) {
    if (dlopen(arguments[i], RTLD_NOW) == nullptr) throw std::runtime_error(dlerror());
  }
  if (dlsym(RTLD_DEFAULT, "Py_IsInitialized") != nullptr)
    throw std::runtime_error("Python is loaded");

  std::ifstream file(arguments[2], std::ios::binary);
  const c10::IValue given = torch::jit::pickle_load({std::istreambuf_iterator<char>(file), {}});
  std::vector<at::Tensor> inputs;
  for (const c10::IValue& input : given.toTupleRef().elements()) inputs.push_back(input.toTensor());

  torch::inductor::AOTIModelPackageLoader model(arguments[1]);
  model.run(inputs);
  const std::vector<at::Tensor> outputs = model.run(inputs);
  const std::vector<char> saved = torch::jit::pickle_save(
      c10::ivalue::Tuple::create(std::vector<c10::IValue>(outputs.begin(), outputs.end())));
  std::ofstream(arguments[3], std::ios::binary).write(saved.data(), std::ssize(saved));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
