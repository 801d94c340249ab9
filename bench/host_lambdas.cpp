#include "host_lambdas.hpp"

bench::LambdaPasses bench::passes_of_host_compiler() { return {axpy_pass, stencil_pass, dot_pass}; }
