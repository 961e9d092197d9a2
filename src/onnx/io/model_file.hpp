#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "onnx/io/onnx.hpp"

namespace opwright::onnx {

/// A model and its place on disk. Its external data stays there until it is asked for.
struct ModelFile {
  /// Throws `unreadable` unless the file is an ONNX model. It sorts the nodes.
  static ModelFile read(const std::filesystem::path& path);

  /// The bytes of a tensor in another file. Nothing if that file is missing, since a model is often
  /// passed around without its weights; or if they are not as many as its shape says.
  std::optional<std::string> external_bytes(const Tensor& tensor) const;

  /// Throws `unreadable` if writing to `target` would change the model or its data.
  void require_other_file(const std::filesystem::path& target) const;

  Model model;
  std::filesystem::path path;
  /// That file, and those of its external data.
  std::set<std::filesystem::path> sources;
};

/// Writes the model, and any external data to `path` + ".data", so that the result needs nothing of
/// the original. It writes all or nothing, and never over a file that the model was read from.
/// Returns the files that it wrote.
std::vector<std::string> write_model(ModelFile file, const std::filesystem::path& path,
                                     IfExists if_exists);

}  // namespace opwright::onnx
