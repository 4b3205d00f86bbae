// The transcendental functions of one double, each within about 1e-15 of its value, and with the C
// library's results for zeros, infinities and NaN. They sum series where that library reads tables,
// so they are several times slower and a fraction of the size.
#pragma once

double series_exp(double x);
double series_expm1(double x);
double series_log(double x);
double series_log1p(double x);

// Exact whenever the result is a double.
double series_pow(double base, double exponent);

double series_sin(double x);
double series_cos(double x);
double series_tan(double x);
double series_atan2(double y, double x);

double series_sinh(double x);
double series_cosh(double x);
double series_tanh(double x);
double series_asinh(double x);
double series_acosh(double x);
double series_atanh(double x);

double series_erf(double x);
double series_erfc(double x);
