#pragma once

#include <functional>
#include <vector>

namespace opwright::fit {

using Vector = std::vector<double>;
using Residuals = std::function<Vector(const Vector& point)>;

/// The derivatives of the residuals, by finite differences: one vector for each coordinate.
std::vector<Vector> jacobian(const Residuals& residuals, const Vector& point);

double dot(const Vector& a, const Vector& b);

/// A point near `start` where the sum of squares is least, by Levenberg and Marquardt's method.
/// Its coordinates should have like scales.
Vector least_squares(const Residuals& residuals, Vector start);

}  // namespace opwright::fit
