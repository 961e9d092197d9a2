#include "generate/triton.hpp"

#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/process.hpp"
#include "formats/spec_file.hpp"
#include "generate/names.hpp"
#include "spec/triton.hpp"

namespace opwright::generate {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr const char* kCompiler =
#include "compile_triton.inc"
    ;
constexpr std::size_t kLargestFile = 64 << 20;

// In the order of DType.
constexpr std::array<std::string_view, 15> kTritonTypes = {
    "fp32", "fp16", "bf16", "fp64", "i8",  "i16",     "i32",  "i64",
    "u8",   "i1",   "u16",  "u32",  "u64", "fp8e4nv", "fp8e5"};

std::string_view triton_name(DType dtype) {
  return kTritonTypes.at(static_cast<std::size_t>(dtype));
}

std::size_t number_of(std::string_view triton_type) {
  return std::ranges::find(kTritonTypes, triton_type) - kTritonTypes.begin();
}

// As Triton would type a Python number, unless the attribute is wider.
json number_types(const OpSpec& spec, const TritonKernel& kernel) {
  json types = json::object();
  for (const AttributeSpec& attribute : spec.attributes) {
    if (!attribute.dtype || attribute.shape || attribute.optional) continue;
    const bool is_wide = size_of(*attribute.dtype) == 8;
    types[attribute.name] =
        attribute.is_integer() ? (is_wide ? "i64" : "i32") : (is_wide ? "fp64" : "fp32");
  }
  for (const TritonArgument& argument : kernel.arguments) types[argument.name] = "i32";
  return types;
}

json by_name(const OpSpec& spec, const TensorTypes& types) {
  json named = json::object();
  for (std::size_t i = 0; i < types.size(); ++i) {
    const std::size_t inputs = spec.inputs.size();
    json& type = named[i < inputs ? spec.inputs[i].name : spec.outputs[i - inputs].name];
    if (const std::optional<DType> dtype = types[i]) type = triton_name(*dtype);
  }
  return named;
}

json request_for(const OpSpec& spec, const TritonKernel& kernel,
                 const std::vector<TensorTypes>& choices, const TritonOptions& options,
                 ScratchFolder& folder) {
  json request = {{"function", kernel.function},
                  {"numbers", number_types(spec, kernel)},
                  {"specialized", kernel.specialized},
                  {"divisor", kTritonDivisor}};
  for (const TensorTypes& types : choices) request["types"].push_back(by_name(spec, types));
  for (std::size_t config = 0; config < kernel.configs.size(); ++config) {
    json& settings = request["configs"][config] = json::object();
    for (const auto& [name, value] : kernel.configs[config]) settings[name] = value.as_int();
    for (std::size_t types = 0; types < choices.size(); ++types) {
      for (const int compute_capability : options.compute_capabilities) {
        for (const bool is_specialized : {false, true}) {
          request["jobs"].push_back({{"types", types},
                                     {"config", config},
                                     {"specialized", is_specialized},
                                     {"compute_capability", compute_capability},
                                     {"cubin", folder.new_file("cubin")}});
        }
      }
    }
  }
  return request;
}

std::string definitions_of(const json& request, const json& answer,
                           const std::vector<TensorTypes>& choices) {
  std::string text = "    static const opwright::glue::TritonParameter parameters[] = {\n";
  for (const json& parameter : answer["parameters"]) {
    text += fmt::format(
        "        {{{}, {}}},\n", string_literal(parameter[0].get<std::string>()),
        parameter[1].is_null()
            ? "std::nullopt"
            : fmt::format("opwright::DType({})", number_of(parameter[1].get<std::string>())));
  }
  text += "    };\n";
  std::string binaries;
  for (std::size_t i = 0; i < request["jobs"].size(); ++i) {
    const json& job = request["jobs"][i];
    const json& made = answer["binaries"][i];
    text += fmt::format("    alignas(16) static const char cubin{}[] = {};\n", i,
                        string_literal(read_file(job["cubin"].get<std::string>(), kLargestFile)));
    binaries += fmt::format(
        "        {{{}, {}, {}, {}, {}, {}, {}, {}, cubin{}}},\n",
        string_literal(to_string(choices[job["types"].get<std::size_t>()])), job["config"].dump(),
        job["specialized"].dump(), job["compute_capability"].dump(),
        string_literal(made["entry"].get<std::string>()), made["threads"].dump(),
        made["shared_bytes"].dump(), made["scratch_bytes"].dump(), i);
  }
  return fmt::format("{}    static const opwright::glue::TritonBinary binaries[] = {{\n{}    }};\n",
                     text, binaries);
}

}  // namespace

TritonSource compile_triton(const fs::path& spec_file, const OpSpec& spec,
                            const TritonKernel& kernel, const TritonOptions& options) {
  const std::optional<fs::path> file = find_beside(fs::absolute(spec_file), kernel.file);
  if (!file)
    fail(ErrorKind::unreadable, "{}: the Triton file {} is missing", spec_file.string(),
         kernel.file);
  ScratchFolder folder;
  const std::vector<TensorTypes> choices = all_tensor_types(spec);
  const json request = request_for(spec, kernel, choices, options, folder);
  const std::string script = folder.new_file("py");
  const std::string request_file = folder.new_file("json");
  const std::string answer_file = folder.new_file("json");
  write_file(script, kCompiler);
  write_file(request_file, request.dump());
  const ProgramResult result =
      run_program({options.python, "-B", script, request_file, *file, answer_file});
  if (result.status != 0) {
    fail(ErrorKind::unreadable,
         "cannot compile {} of {} with {}, which needs the package triton:\n{}", kernel.function,
         file->string(), options.python, result.output);
  }
  const json answer = json::parse(read_file(answer_file, kLargestFile));
  TritonSource source{definitions_of(request, answer, choices), {*file}};
  for (const json& name : answer["neighbours"])
    source.files.push_back(file->parent_path() / name.get<std::string>());
  return source;
}

}  // namespace opwright::generate
