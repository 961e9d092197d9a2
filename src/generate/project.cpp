#include "generate/project.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/interruption.hpp"
#include "core/text.hpp"
#include "formats/spec_file.hpp"
#include "generate/glue.hpp"

namespace opwright::generate {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLargestFile = 256 << 20;

bool is_taken(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    fail(ErrorKind::unreadable, "cannot make the folder {}: {}", folder.string(), error.message());
}

SpecFile read_sound_file(const fs::path& path) {
  SpecFile file = read_spec_file(path);
  file.diagnostics.throw_errors();
  return file;
}

// Copies go beside the project's spec, where `test` and the build look for them by base name.
void add_named_file(Source& source, const fs::path& spec_file, const fs::path& named,
                    std::string_view extension) {
  const std::optional<fs::path> found = find_beside(spec_file, named);
  if (!found || named.extension() != extension) return;
  if (std::ranges::count(source.named_files, named.filename(), &File::path) == 0)
    source.named_files.push_back({named.filename(), read_file(*found, kLargestFile)});
}

// A library's name is also a namespace of torch.ops and a part of its files' names.
void check_library_name(const std::string& name) {
  if (name != identifier(name)) {
    fail(ErrorKind::unreadable, "a library cannot be named '{}'; '{}' would do", name,
         identifier(name));
  }
  if (name == "opwright")
    fail(ErrorKind::unreadable, "the name 'opwright' is taken; choose another with --name");
}

void note_missing_shape_rules(const OperatorNames& op, const fs::path& folder, Report& report) {
  for (const TensorSpec& output : op.spec.outputs) {
    if (!lacks_shape_rule(output)) continue;
    report.notes.push_back(fmt::format(
        "{}:{}:{}: output '{}' of {} has no rule for {}. Write an expression there, as in "
        "'shape: [N, \"{}[1] / 2\"]', or fill in infer_shapes in {}",
        (folder / kSpecFileName).string(), output.location.line, output.location.column,
        output.name, op.spec.name,
        output.forms.front().shape ? "each '_' of its shape" : "its shape",
        quote_name(op.spec.inputs.front().name), (folder / "src" / op.stem).string() + ".cpp"));
  }
}

// A path as a makefile spells it.
std::string make_word(const fs::path& path) {
  std::string word;
  for (const char c : fs::absolute(path).string()) {
    if (c == ' ' || c == '#' || c == '$') word += c == '$' ? '$' : '\\';
    word += c;
  }
  return word;
}

// An unchanged file keeps its time, so that what includes it is not built again.
void refresh(const fs::path& path, const std::string& text) {
  if (is_taken(path)) {
    const std::string old = read_file(path, kLargestFile);
    if (old == text) return;
    if (!old.starts_with(kGlueStart)) require_new_file(path);
  }
  write_file(path, text, IfExists::replace);
}

}  // namespace

Source source_from(std::vector<OpSpec> specs) {
  Source source;
  for (OpSpec& spec : specs) {
    try {
      require_tensors(spec);
      source.specs.push_back(std::move(spec));
    } catch (const Error& error) {
      source.notes.emplace_back(error.what());
    }
  }
  if (source.specs.empty()) refuse("{}", fmt::join(source.notes, "\n"));
  source.text = print_specs(source.specs);
  return source;
}

Source read_source(const fs::path& file) {
  const SpecFile read = read_sound_file(file);
  Source source = source_from(read.specs);
  if (read.is_native && source.specs == read.specs) source.text = read.diagnostics.text();
  if (const std::size_t count = read.diagnostics.sorted().size(); count > 0) {
    source.notes.push_back(fmt::format("{} has {}, which `opwright check` shows", file.string(),
                                       counted(count, "warning")));
  }
  for (const OpSpec& spec : source.specs) {
    add_named_file(source, file, spec.tests.reference_script, ".py");
    add_named_file(source, file, spec.tests.golden_file, ".json");
    if (spec.triton) add_named_file(source, file, spec.triton->file, ".py");
  }
  return source;
}

std::string library_name(const std::vector<OpSpec>& specs, const std::string& otherwise) {
  const std::string& first = specs.front().name;
  const bool is_alone = std::ranges::count(specs, first, &OpSpec::name) == std::ssize(specs);
  return identifier(is_alone ? first : otherwise);
}

Report write_project(Source source, const fs::path& folder, std::string library,
                     Starters starters) {
  Report report{.notes = std::move(source.notes)};
  const fs::path spec_file = folder / kSpecFileName;
  // Read back even if it is new, for the places that notes point to.
  const SpecFile own =
      is_taken(spec_file) ? read_sound_file(spec_file) : read_specs(spec_file, source.text);
  own.diagnostics.throw_errors();
  for (const OpSpec& spec : own.specs) require_tensors(spec);
  if (own.diagnostics.text() != source.text) {
    report.notes.push_back(
        fmt::format("{} differs from the spec that was given. It is the one that is built, so make "
                    "changes there",
                    spec_file.string()));
  }
  if (library.empty())
    library = library_name(own.specs,
                           (fs::absolute(folder) / "").lexically_normal().parent_path().filename());
  check_library_name(library);

  const std::vector<OperatorNames> operators = names_for(own.specs);
  std::vector<File> files = starter_files(library, operators, starters, folder);
  files.insert(files.begin(), {kSpecFileName, source.text});
  files.insert(files.end(), source.named_files.begin(), source.named_files.end());
  const Uninterrupted until_the_project_is_whole;
  make_folder(folder / "src");
  for (const File& file : files) {
    const fs::path path = folder / file.path;
    const bool is_new = !is_taken(path);
    if (is_new) write_file(path, file.text);
    (is_new ? report.written : report.kept).push_back(path);
  }
  for (const OperatorNames& op : operators) note_missing_shape_rules(op, folder, report);
  return report;
}

void register_with_cmake(const fs::path& prefix) {
  const char* home = std::getenv("HOME");
  if (home == nullptr) return;
  const fs::path folder = fs::path(home) / ".cmake/packages/opwright";
  try {
    make_folder(folder);
    write_file(folder / "generate", (prefix / "lib/cmake/opwright").string(), IfExists::replace);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the build has other ways to find it.
  }
}

void write_glue(const fs::path& spec_file, const fs::path& folder, const std::string& library,
                const TritonOptions& triton) {
  const SpecFile file = read_sound_file(spec_file);
  for (const OpSpec& spec : file.specs) require_tensors(spec);
  check_library_name(library);
  const std::vector<OperatorNames> operators = names_for(file.specs);
  std::vector<std::string> triton_code(file.specs.size());
  std::string rule = fmt::format("{}: {}", make_word(folder / "written"), make_word(spec_file));
  for (std::size_t i = 0; i < file.specs.size(); ++i) {
    const OpSpec& spec = file.specs[i];
    if (!spec.triton || triton.compute_capabilities.empty()) continue;
    const TritonSource source = compile_triton(spec_file, spec, *spec.triton, triton);
    triton_code[i] = source.definitions;
    for (const fs::path& path : source.files) rule += " " + make_word(path);
  }
  make_folder(folder);
  refresh(folder / "operators.hpp", operators_header(operators));
  refresh(folder / "instances.hpp", instances_header(operators));
  refresh(folder / "library.cpp",
          library_source(library, file.diagnostics.text(), operators, triton_code));
  write_file(folder / "written.d", rule + "\n", IfExists::replace);
}

}  // namespace opwright::generate
