#include "cli/command.hpp"
#include "cli/say.hpp"
#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "generate/project.hpp"
#include "onnx/extract/extract.hpp"

namespace opwright::cli {
namespace {

class Generate final : public Command {
 public:
  std::vector<Option> options() override {
    return {
        {"FILE", &file_, "A spec in any dialect"},
        {"-o,--output", &folder_, "The project's folder; by default one named like the library",
         "DIR"},
        {"--name", &name_, "The library's name; by default the operator's, or else the folder's",
         "NAME"},
        {"--yaml", &yaml_, "The same as FILE", "FILE"},
        {"--onnx", &model_, "Take the specs from a model, as `extract` does", "MODEL"},
        {"--custom_operators", &chosen_, "Which of the model's operators", "A,B"},
        {"--portable", &is_portable_, "Start with one function for both devices"},
        {"--glue", &glue_, "Write only what a project's build makes from its spec"},
        {"--architectures", &architectures_, "With --glue, the GPUs to compile Triton kernels for",
         "80,90"},
        {"--python", &python_, "With --glue, the Python that has Triton", "PROGRAM"},
    };
  }

  ExitStatus run() override {
    if (int{!file_.empty()} + int{!yaml_.empty()} + int{!model_.empty()} != 1)
      fail(ErrorKind::unreadable, "give one spec file, or else one model with --onnx");
    if (!chosen_.empty() && model_.empty())
      fail(ErrorKind::unreadable, "--custom_operators needs --onnx");
    const std::filesystem::path input = file_ + yaml_ + model_;
    if (glue_) {
      generate::write_glue(input, folder_, name_, triton_options());
      return kSuccess;
    }

    const generate::Source source = model_.empty() ? generate::read_source(input) : extract();
    if (folder_.empty())
      folder_ = name_.empty() ? generate::library_name(source.specs, input.stem()) : name_;
    const generate::Report report = generate::write_project(
        source, folder_, name_,
        is_portable_ ? generate::Starters::portable : generate::Starters::for_each_device);
    generate::register_with_cmake(own_library_folder().parent_path());
    for (const auto& path : report.written) say("wrote {}\n", path.string());
    for (const auto& path : report.kept) say("kept  {}\n", path.string());
    for (const std::string& note : report.notes) say("note: {}\n", note);
    return kSuccess;
  }

 private:
  generate::TritonOptions triton_options() const {
    generate::TritonOptions options{.python = python_};
    for (const std::string_view text : split(architectures_, ',')) {
      const std::optional<std::int64_t> number = parse_int(text);
      if (!number) fail(ErrorKind::unreadable, "'{}' is not a compute capability, as 90 is", text);
      options.compute_capabilities.push_back(static_cast<int>(*number));
    }
    return options;
  }

  generate::Source extract() const {
    const std::vector<std::string_view> names = split(chosen_, ',');
    const onnx::Extraction found =
        onnx::extract_specs(onnx::ModelFile::read(model_), {names.begin(), names.end()});
    generate::Source source = generate::source_from(found.specs);
    source.notes.insert(source.notes.end(), found.notes.begin(), found.notes.end());
    return source;
  }

  std::string file_;
  std::string folder_;
  std::string name_;
  std::string yaml_;
  std::string model_;
  std::string chosen_;
  std::string architectures_;
  std::string python_ = "python3";
  bool is_portable_ = false;
  bool glue_ = false;
};

const Registration<Generate> kGenerate("generate", "Start a plugin project for every runtime");

}  // namespace
}  // namespace opwright::cli
