#include "fit/least_squares.hpp"

#include <algorithm>
#include <numeric>

namespace opwright::fit {
namespace {

constexpr int kMostSteps = 200;
constexpr double kLeastProgress = 1e-7;
constexpr double kMostDamping = 1e9;

// The matrix is positive definite, so elimination needs no pivoting.
Vector solve(std::vector<Vector> matrix, Vector right) {
  const std::size_t size = right.size();
  for (std::size_t pivot = 0; pivot < size; ++pivot) {
    for (std::size_t row = 0; row < size; ++row) {
      if (row == pivot) continue;
      const double factor = matrix[row][pivot] / matrix[pivot][pivot];
      for (std::size_t i = pivot; i < size; ++i) matrix[row][i] -= factor * matrix[pivot][i];
      right[row] -= factor * right[pivot];
    }
  }
  for (std::size_t i = 0; i < size; ++i) right[i] /= matrix[i][i];
  return right;
}

}  // namespace

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

std::vector<Vector> jacobian(const Residuals& residuals, const Vector& point) {
  constexpr double kStep = 1e-5;
  const Vector here = residuals(point);
  std::vector<Vector> columns;
  for (std::size_t i = 0; i < point.size(); ++i) {
    Vector moved = point;
    moved[i] += kStep;
    Vector& column = columns.emplace_back(residuals(moved));
    for (std::size_t row = 0; row < here.size(); ++row)
      column[row] = (column[row] - here[row]) / kStep;
  }
  return columns;
}

Vector least_squares(const Residuals& residuals, Vector start) {
  Vector point = std::move(start);
  Vector errors = residuals(point);
  double damping = 1;
  for (int step = 0; step < kMostSteps; ++step) {
    const std::vector<Vector> columns = jacobian(residuals, point);
    std::vector<Vector> normal(point.size());
    Vector gradient;
    for (std::size_t i = 0; i < point.size(); ++i) {
      for (const Vector& column : columns) normal[i].push_back(dot(columns[i], column));
      gradient.push_back(dot(columns[i], errors));
    }
    const double before = dot(errors, errors);
    for (; damping < kMostDamping; damping *= 4) {
      std::vector<Vector> damped = normal;
      for (std::size_t i = 0; i < point.size(); ++i) damped[i][i] += damping;
      Vector tried = solve(std::move(damped), gradient);
      std::ranges::transform(point, tried, tried.begin(), std::minus());
      Vector tried_errors = residuals(tried);
      if (dot(tried_errors, tried_errors) < before) {
        point = std::move(tried);
        errors = std::move(tried_errors);
        break;
      }
    }
    if (dot(errors, errors) >= (1 - kLeastProgress) * before) break;
    damping /= 3;
  }
  return point;
}

}  // namespace opwright::fit
